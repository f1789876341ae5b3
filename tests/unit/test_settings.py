import os
import re
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ImproperlyConfigured

from recibo import database_url, environment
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
        (database_url.parse, "postgresql://db1:5432,/recibo"),
        (database_url.parse, "postgresql://db1:port,db2/recibo"),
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


@pytest.mark.parametrize(
    ("hosts", "host", "port"),
    [
        ("db1:5432,db2:5433", "db1,db2", "5432,5433"),
        ("db1,db2", "db1,db2", ","),
        ("db1,db2:6432", "db1,db2", "6432,6432"),
        ("[fd00::1]:5432,10.0.0.2:5432", "fd00::1,10.0.0.2", "5432,5432"),
        ("%2Frun%2FA:5432,db2", "/run/A,db2", "5432,"),
    ],
)
def test_a_database_may_have_several_hosts(hosts, host, port):
    found = database_url.parse(f"postgresql://ana:a,b%40c@{hosts}/books?sslmode=require")
    assert [found[name] for name in ("HOST", "PORT", "PASSWORD", "NAME")] == [host, port, "a,b@c", "books"]
    assert found["OPTIONS"].items() >= {"sslmode": "require", "target_session_attrs": "read-write"}.items()


def test_a_comma_in_a_password_is_no_list_of_hosts():
    found = database_url.parse("postgresql://ana:a,b@db:5432/books")
    assert (found["HOST"], found["PASSWORD"], "target_session_attrs" in found["OPTIONS"]) == ("db", "a,b", False)
