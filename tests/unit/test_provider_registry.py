"""Finding providers, and keeping their names out of everything else."""

import re
from pathlib import Path

import pytest

from ingest.providers import PROVIDERS
from ingest.rules.providers.registry import Registry
from tests import plugins

ROOT = Path(__file__).parents[2]
MODULES = {
    "raises": "raise RuntimeError('no licence')",
    "exits": "raise SystemExit(3)",
    "no_provider": "Plugin = object",
    "used_name": "from tests.plugins import Tucano\nclass Plugin(Tucano): name = 'mono'",
    "long_name": "from tests.plugins import Tucano\nclass Plugin(Tucano): name = 'x' * 33",
    "no_zone": "from tests.plugins import Tucano\nclass Plugin(Tucano): time_zone = 'Lima'",
    "bare_token": "from tests.plugins import Tucano\nclass Plugin(Tucano): tokens = 'Authorization'",
}


@pytest.mark.parametrize("fault", MODULES)
def test_a_plug_in_that_cannot_be_loaded_harms_no_other(fault, tmp_path, monkeypatch, caplog):
    (tmp_path / f"a_{fault}.py").write_text(MODULES[fault])
    plugins.install(tmp_path, faulty=f"a_{fault}:Plugin", moody="tests.plugins:Moody")
    monkeypatch.syspath_prepend(tmp_path)
    found = Registry()
    assert set(found) == {*PROVIDERS, "moody"}
    assert (found["mono"].label, found["mono"].isolated, found["moody"].isolated) == ("Mono", False, True)
    assert list(found.failures) == [f"a_{fault}:Plugin"] and f"a_{fault}:Plugin is left out" in caplog.text


def test_the_core_names_no_provider():
    """The demo chooses its sources, and forwards are signed as Standard Webhooks says. "mono" is also a typeface."""
    named = [provider for provider in PROVIDERS.values() if provider.name != "standard-webhooks"]
    words = {word for provider in named for word in (provider.label, provider.name)} - {"mono"}
    types = {type for provider in named for type in provider.types if re.search("[._]", type)} - {"webhook.test"}
    pattern = re.compile(rf"""\b({"|".join(map(re.escape, words | types))})\b|(==|\(|\[) ?["']mono["']""")
    globs = ("ingest/**/*.py", "dashboard/**/*.py", "recibo/**/*.py", "templates/**/*.*")
    apart = ("ingest/providers/", "ingest/demo/past.py", "ingest/demo/traffic.py", "ingest/demo/handlers.py")
    files = [str(path.relative_to(ROOT)) for glob in globs for path in ROOT.glob(glob)]
    found = {name: pattern.search((ROOT / name).read_text()) for name in files if not name.startswith(apart)}
    assert len(found) > 300
    assert {name: match[0] for name, match in found.items() if match} == {}
