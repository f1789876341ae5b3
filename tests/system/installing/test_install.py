"""Recibo as a newcomer installs it. These download every dependency, so they run only with `-m install`."""

import os
import pwd
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from django.utils.translation import to_language

from tests.harness.newcomer import alive, sign_in, up
from tests.harness.waiting import PATIENCE, wait_for
from tests.manual import examples
from tests.unit.translations.update import LOCALES, read_catalog

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]
CHECKOUT = Path(__file__).parents[3]
UV = CHECKOUT / "uv"


def run(*words):
    subprocess.run([str(word) for word in words], check=True, umask=0o022)


def install(newcomer, requirement, python):
    venv = newcomer.folder / "venv"
    run(UV, "venv", "--quiet", "--no-project", "--python", python, venv)
    run(UV, "pip", "install", "--quiet", "--link-mode=copy", "--python", venv, requirement)
    newcomer.program = [venv / "bin/recibo"]


@pytest.fixture
def repository(folder):
    """Of the working tree, so that what is not yet committed counts."""
    repository = folder / "recibo.git"
    git = ["git", "-C", CHECKOUT, f"--git-dir={repository}", f"--work-tree={CHECKOUT}"]
    run("git", "init", "--quiet", "--bare", repository)
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Test")
    return repository


class OrdinaryUser:
    """Has an empty home and no settings. Under root it is `daemon`."""

    def __init__(self, newcomer):
        self.home = newcomer.folder / "home"
        self.home.mkdir(0o700)
        own = ("RECIBO_", "XDG_", "VIRTUAL_ENV", "PYTEST_", "DJANGO_")
        newcomer.env = {name: value for name, value in newcomer.env.items() if not name.startswith(own)}
        newcomer.env |= {"HOME": str(self.home), "PATH": os.defpath}
        self.python, self.prefix, self.owner = sys.executable, [], f"{os.getuid()}:{os.getgid()}"
        if os.geteuid() == 0:
            account = pwd.getpwnam("daemon")
            self.owner = f"{account.pw_uid}:{account.pw_gid}"
            self.python = "/usr/bin/python3"  # Root's own may lie where no other user can reach.
            ids = [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
            self.prefix = ["setpriv", *ids, "--pdeathsig=keep"]
        run("chown", self.owner, self.home)


def check_demo(newcomer):
    child = up(newcomer, "--demo")
    assert sign_in(newcomer.http, "admin", child.password)
    for locale in LOCALES:
        page = newcomer.http.get("/events/", headers={"Accept-Language": to_language(locale)}).raise_for_status().text
        assert read_catalog(locale)["Deliveries"].string in page
    assets = re.findall(r'"(/static/[^"]+)"', page)
    assert {".css", ".js"} <= {Path(asset.partition("?")[0]).suffix for asset in assets}
    assert {newcomer.http.get(asset).status_code for asset in assets} == {200}
    wait_for("the demo's handler to run", lambda: newcomer.list("runs", status="succeeded"))
    family = child.family()
    child.process.terminate()
    assert (child.process.wait(PATIENCE), alive(family)) == (0, [])


def test_from_a_wheel_as_an_ordinary_user(newcomer):
    run(UV, "build", "--quiet", "--out-dir", newcomer.folder / "dist", CHECKOUT)  # By way of the sdist.
    (wheel,) = newcomer.folder.glob("dist/*.whl")
    user = OrdinaryUser(newcomer)
    install(newcomer, wheel, user.python)
    run("chown", "-R", user.owner, newcomer.folder / "venv")
    newcomer.program = [*user.prefix, *newcomer.program]
    check_demo(newcomer)
    assert (user.home / ".local/share/recibo/secret-key").exists()


def test_from_a_git_url(newcomer, repository):
    install(newcomer, f"git+file://{repository}", sys.executable)
    check_demo(newcomer)


def test_the_readmes_two_commands_as_an_ordinary_user_with_no_uv(newcomer, repository):
    start, test = (shlex.split(line, comments=True) for line in examples("README.md", "sh")[0].splitlines())
    user, clone = OrdinaryUser(newcomer), newcomer.folder / "clone"
    run("git", "clone", "--quiet", repository, clone)
    run("chown", "-R", user.owner, clone)
    in_clone = [*user.prefix, "env", f"--chdir={clone}"]
    assert start[-2:] == ["up", "--demo"]
    newcomer.program = [*in_clone, *start[:-2]]
    check_demo(newcomer)
    # What depends on the user: the servers, their folders and their signals.
    tests = ["tests/system/test_journey.py", "tests/system/commands/test_cli.py", "tests/system/commands/test_up.py"]
    chosen = "signed_delivery or cannot_use or closed_to_other or frozen"
    subprocess.run([*in_clone, *test, *tests, "-k", chosen], env=newcomer.env, check=True)
