"""Recibo as a newcomer installs it. These download every dependency, so they run only with `-m install`."""

import os
import pwd
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.utils.translation import to_language

from tests.harness.newcomer import alive, sign_in, up
from tests.harness.waiting import PATIENCE, wait_for
from tests.unit.translations.update import LOCALES, read_catalog

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]
CHECKOUT = Path(__file__).parents[3]


def run(*words):
    subprocess.run([str(word) for word in words], check=True, umask=0o022)


def install(newcomer, requirement, python):
    venv = newcomer.folder / "venv"
    run("uv", "venv", "--quiet", "--no-project", "--python", python, venv)
    run("uv", "pip", "install", "--quiet", "--link-mode=copy", "--python", venv, requirement)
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
    run("uv", "build", "--quiet", "--out-dir", newcomer.folder / "dist", CHECKOUT)  # By way of the sdist.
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


def test_the_two_commands_in_a_fresh_clone_as_an_ordinary_user(newcomer, repository):
    user, clone = OrdinaryUser(newcomer), newcomer.folder / "clone"
    run("git", "clone", "--quiet", repository, clone)
    run("chown", "-R", user.owner, clone)
    program = subprocess.check_output(["uv", "run", "--no-project", "printenv", "UV"], text=True)  # Not pyenv's shim.
    uv = shutil.copy(program.strip(), newcomer.folder)
    uv_run = [*user.prefix, uv, "run", "--directory", clone, "--python", user.python]
    newcomer.program = [*uv_run, "recibo"]
    check_demo(newcomer)
    # What depends on the user: the servers, their folders and their signals.
    starts = ["tests/commands/test_cli.py", "tests/commands/test_up.py", "tests/installing"]
    subprocess.run([*uv_run, "pytest", *starts], env=newcomer.env, cwd=clone, check=True)
