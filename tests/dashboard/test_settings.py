import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dashboard import settings

ROOT = Path(__file__).parents[2]


def check(*flags, **environment):
    command = [sys.executable, "-m", "django", "check", "--settings=dashboard.settings", *flags]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_production_settings_pass_the_deployment_checks():
    done = check("--deploy", "--fail-level=WARNING", RECIBO_URL="https://recibo.example.com")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (settings.origin, "recibo.example.com"),
        (settings.origin, "https://example.com/recibo"),
        (settings.networks, "10.0.0.0/8, proxy"),
        (settings.positive, "0"),
        (settings.flag, "maybe"),
        (settings.ZoneInfo, "Brasil"),
        (settings.one_of("en", "pt-br"), "fr"),
    ],
)
def test_a_bad_value_names_its_variable(monkeypatch, parse, text):
    monkeypatch.setenv("RECIBO_EXAMPLE", text)
    with pytest.raises(settings.ImproperlyConfigured, match="RECIBO_EXAMPLE cannot be used"):
        settings.read("RECIBO_EXAMPLE", parse)


def test_every_setting_is_documented():
    read = set(re.findall(r'read\(\s*"(\w+)"', (ROOT / "dashboard/settings.py").read_text()))
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE))
    assert read ^ documented == {"RECIBO_DATA_DIR", "RECIBO_CACHE_DIR"}  # Read before Django starts.
