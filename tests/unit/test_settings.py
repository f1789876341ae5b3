import os
import re
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ImproperlyConfigured

from recibo import environment
from recibo.embedded import children

ROOT = Path(__file__).parents[2]
INTERNAL = {children.MARK, "RECIBO_TIME_SCALE"}  # No user sets these.


def check(*flags, **variables):
    command = [sys.executable, "-m", "django", "check", "--settings=recibo.settings", *flags]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_production_settings_pass_the_deployment_checks():
    done = check("--deploy", "--fail-level=WARNING", RECIBO_URL="https://recibo.example.com")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (environment.origin, "recibo.example.com"),
        (environment.origin, "https://example.com/recibo"),
        (environment.networks, "10.0.0.0/8, proxy"),
        (environment.positive, "0"),
        (environment.flag, "maybe"),
        (ZoneInfo, "Brasil"),
        (environment.one_of("en", "pt-br"), "fr"),
    ],
)
def test_a_bad_value_names_its_variable(monkeypatch, parse, text):
    monkeypatch.setenv("RECIBO_EXAMPLE", text)
    with pytest.raises(ImproperlyConfigured, match="RECIBO_EXAMPLE cannot be used"):
        environment.read("RECIBO_EXAMPLE", parse)


def named_in(*patterns):
    files = [file for pattern in patterns for file in ROOT.glob(pattern)]
    return {name for file in files for name in re.findall(r"\bRECIBO_\w*[A-Z]\b", file.read_text())} - INTERNAL


def test_the_manual_lists_every_setting_and_no_other():
    documented = set(re.findall(r"^\| `(RECIBO_\w+)`", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE))
    assert named_in("recibo/**/*.py", "dashboard/**/*.py", "ingest/**/*.py") == documented - INTERNAL
    assert named_in("README.md", "docs/*.md", "deploy/recibo*", "templates/**/*.html") == documented - INTERNAL


def test_the_manual_gives_each_default_as_it_is():
    defaults = re.findall(r'read\("(RECIBO_\w+)", .*, "([^"]+)"\)', (ROOT / "recibo/settings.py").read_text())
    manual = (ROOT / "docs/configuration.md").read_text()
    assert defaults
    assert {name for name, default in defaults if f"| `{name}` | `{default}` |" not in manual} <= INTERNAL
