"""A later version may add to what a release offered, and takes nothing away."""

import subprocess
import sys
from importlib.metadata import version
from ipaddress import ip_network

from tests.manual import ROOT
from tests.released.surface import surface

RELEASED = ROOT / "tests/released"


def test_every_release_is_still_offered_whole(db, settings, pytestconfig):
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1")]
    offered = surface()
    if pytestconfig.getoption("--keep-surface"):
        (RELEASED / f"{version('recibo')}.txt").write_text("".join(f"{line}\n" for line in sorted(offered)))
    for release in RELEASED.glob("[0-9]*.txt"):
        assert sorted(set(release.read_text().splitlines()) - offered) == [], release.stem


def test_the_released_entry_points_work(db):
    code = (
        "import os; os.environ['DJANGO_SETTINGS_MODULE'] = 'dashboard.settings'\n"
        "from dashboard.asgi import application\n"
        "from django.apps import apps\n"
        "print(callable(application), apps.get_model('ingest', 'Payment')._meta.db_table)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True ingest_payment\n"
    assert "reconcile" in subprocess.check_output([sys.executable, ROOT / "manage.py", "--help"], text=True)
