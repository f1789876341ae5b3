"""Keeps this version's database and surface for every later version: `uv run python -m tests.released.make`.

Run it once for each release. Never remake or remove the files of a version that has been released.
"""

import gzip
import json
import os
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import django

if __name__ == "__main__":  # The harness imports models.
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()

from tests.harness import wire
from tests.harness.environment import FOLDER, open_folder, without_settings
from tests.harness.installation import installed
from tests.harness.newcomer import up
from tests.harness.waiting import PATIENCE, wait_for
from tests.histories import pix

HERE = Path(__file__).parent
KEY = "the-key-of-the-released-databases-which-hold-only-made-up-payments"
PASSWORD = "a password for the released databases"
LISTS = ["deliveries", "events", "payments", "runs"]
PAYOUT = {"event_type": "pix.payout.confirmed", "transaction_id": "kept", "external_id": "kept", "amount": 300000}
HELD, ERASED = "11144477735", "52998224725"  # Made-up CPFs.


def fill(demo):
    """Add to the demo's traffic what people and odd senders leave behind."""
    demo.env |= {"RECIBO_FORWARD_NETWORKS": "127.0.0.1", "PYTHONPATH": str(HERE.parents[1])}
    demo.env["RECIBO_RETAIN_DAYS"] = "150"
    up(demo, "--demo")
    demo.cli("user", "add", "kept", "--role", "finance", "--password-file", demo.file("password", PASSWORD))
    demo.add_source("kept")
    demo.add_source("people")
    assert [demo.send("kept", body) for body in (PAYOUT, PAYOUT, b"\x00\xff not JSON")] == [200] * 3
    assert demo.send("kept", PAYOUT, secret=wire.SECRET + "wrong") == 401
    wait_for("the demo to fill", lambda: "The demo is filled" in demo.log, 10 * PATIENCE)
    assert demo.send("people", pix("pix.charge.paid", payer_document=ERASED)) == 200
    wait_for("our payment", lambda: demo.list("payments", source="kept"))
    demo.cli("reverify", "demo-mono")
    demo.cli("rebuild", "--source", "kept")
    wait_for("a failed run", lambda: demo.list("runs", status="failed", of="changes"))
    demo.cli("reprocess", "--status", "failed", "--reason", "For the record")
    ledger = demo.file("ledger.csv", "external_id,amount\nby-hand,30.00\nabsent,1.50\n")
    assert demo.cli("reconcile", ledger, "--source", "kept", "--save", check=False).returncode == 1
    demo.cli("shell", "-c", "from tests.released import staff; staff.work()")
    assert demo.send("people", PAYOUT) == 200  # Nobody announced it.
    today = datetime.now(UTC).date()
    days = ["--from", today - timedelta(days=7), "--to", today - timedelta(days=2)]
    demo.cli("sweep", "demo-minhakonta", *days, check=False)
    demo.cli("lookup", "demo-minhakonta", "--external-id", "absent", check=False)
    demo.cli("close", "demo-mono", "--through", today - timedelta(days=40), "--reason", "For the record")
    demo.cli("hold", "add", "--document", HELD, "--reason", f"A lawsuit by {HELD}")
    demo.cli("erase", "--document", ERASED, "--reason", "On request")
    demo.drain()


def first_changes(installation):
    return installation.get("/api/v1/changes", limit=1000).raise_for_status().json()["results"]


def copy_without_local_paths(backup, target):
    """Tracebacks name the folders of the machine that made them."""
    with (
        zipfile.ZipFile(backup) as original,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as copy,
    ):
        for name in original.namelist():
            content = original.read(name)
            for path in (sys.prefix, sys.base_prefix, HERE.parents[1], FOLDER):
                content = content.replace(os.fsencode(f"{path}/"), b"/opt/recibo/")
            copy.writestr(name, content)


def main():
    backup = HERE / f"{version('recibo')}.zip"
    env = without_settings(os.environ) | {"RECIBO_SECRET_KEY": KEY}
    with open_folder(FOLDER):
        with installed(FOLDER, env | {"RECIBO_DATA_DIR": str(FOLDER / "demo")}) as demo:
            fill(demo)
            demo.cli("backup", FOLDER / "backup.zip")
        copy_without_local_paths(FOLDER / "backup.zip", backup)
        with installed(FOLDER, env | {"RECIBO_DATA_DIR": str(FOLDER / "copy")}) as copy:
            copy.cli("restore", backup)
            copy.start_web()
            copy.token = demo.token
            answers = {"token": demo.token} | {name: copy.list(name) for name in LISTS}
            answers["changes"] = first_changes(copy)
    backup.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))
    subprocess.run([sys.executable, "-m", "pytest", HERE.parent / "db/test_surface.py", "--keep-surface"], check=True)
    with zipfile.ZipFile(backup) as archive:
        empty = [table for table, rows in json.loads(archive.read("manifest.json"))["rows"].items() if not rows]
    print(f"Wrote {backup}, what its API answered, and the surface. These tables have no row: {', '.join(empty)}")


if __name__ == "__main__":
    main()
