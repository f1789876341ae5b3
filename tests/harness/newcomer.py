"""`recibo up`, as somebody runs it who has no servers and no settings."""

import os
import re

import httpx
import psutil
import pytest

from recibo.embedded.programs import make_reachable_folder
from recibo.embedded.servers import PostgreSQL
from tests.harness.environment import TIME_SCALE, without_settings
from tests.harness.installation import installed
from tests.harness.template import migrated


@pytest.fixture
def newcomer(folder):
    """An installation with no servers and no key, whose data folder does not exist yet."""
    env = without_settings(os.environ) | TIME_SCALE | {"RECIBO_DATA_DIR": str(folder / "data")}
    with installed(folder, env) as installation:
        yield installation


@pytest.fixture
def embedded(newcomer):
    """A newcomer whose database is migrated already, for a test that is not about the first start."""
    make_reachable_folder(data := newcomer.folder / "data", 0o711 if os.geteuid() == 0 else 0o700)
    migrated(PostgreSQL(data))
    return newcomer


def up(installation, *flags, **options):
    """Start `recibo up` and wait for its welcome. The child's `password` is the one it printed, if any."""
    before = len(installation.log)
    child = installation.spawn("up", "--port", installation.port, *flags, **options)
    installation.wait_until(child, "the welcome", lambda: "Press Ctrl-C" in installation.log[before:])
    child.password = next(iter(re.findall(r"Password: (\S+)", installation.log[before:])), None)
    return child


def part(child, word):
    """The child of `up` that has this word in its command, or None."""
    for process in psutil.Process(child.process.pid).children():
        try:
            if any(argument.rpartition("/")[2] == word for argument in process.cmdline()):
                return process
        except psutil.NoSuchProcess:
            continue
    return None


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


def sign_in(browser: httpx.Client, username, password):
    browser.cookies.clear()
    browser.get("/accounts/login/").raise_for_status()
    form = {"login": username, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    return browser.post("/accounts/login/", data=form).status_code == 302
