"""The demo, installed outside the checkout. These download every dependency, so they run only with `-m install`."""

import os
import pwd
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.newcomer import alive, sign_in, up
from tests.harness.waiting import wait_for

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]
CHECKOUT = Path(__file__).parents[2]


def run(*words):
    subprocess.run([str(word) for word in words], check=True, umask=0o022)


def install(newcomer, requirement, python):
    venv = newcomer.folder / "venv"
    run("uv", "venv", "--quiet", "--no-project", "--python", python, venv)
    run("uv", "pip", "install", "--quiet", "--link-mode=copy", "--python", venv, requirement)
    newcomer.program = [venv / "bin/recibo"]


def check_demo(newcomer):
    child = up(newcomer, "--demo")
    for language, word in {"en": "Password", "pt-BR": "Senha", "es-CO": "Contraseña"}.items():
        assert word in newcomer.http.get("/accounts/login/", headers={"Accept-Language": language}).text
    assert sign_in(newcomer.http, "admin", child.password)
    for language, word in {"en": "Deliveries", "pt-BR": "Entregas", "es-CO": "Entregas"}.items():
        page = newcomer.http.get("/events/", headers={"Accept-Language": language}).raise_for_status().text
        assert word in page
    assets = re.findall(r'"(/static/[^"]+)"', page)
    assert {".css", ".js"} <= {Path(asset.partition("?")[0]).suffix for asset in assets}
    assert {newcomer.http.get(asset).status_code for asset in assets} == {200}
    wait_for("the demo's handler to run", lambda: newcomer.list("runs", status="succeeded"))
    family = child.family()
    child.stop()
    assert (child.process.returncode, alive(family)) == (0, [])


def test_from_a_wheel_as_an_ordinary_user_with_an_empty_home(newcomer):
    run("uv", "build", "--quiet", "--out-dir", newcomer.folder / "dist", CHECKOUT)  # By way of the sdist.
    (wheel,) = newcomer.folder.glob("dist/*.whl")
    home = newcomer.folder / "home"
    home.mkdir(0o700)
    inherited = {name: value for name, value in newcomer.env.items() if not name.startswith(("RECIBO_", "XDG_"))}
    newcomer.env = inherited | {"HOME": str(home)}
    if os.geteuid() == 0:
        account = pwd.getpwnam("daemon")
        shutil.chown(home, account.pw_uid, account.pw_gid)
        install(newcomer, wheel, "/usr/bin/python3")  # Root's own Python may lie where no other user can reach.
        ids = [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups", "--pdeathsig=keep"]
        newcomer.program = ["setpriv", *ids, *newcomer.program]
    else:
        install(newcomer, wheel, sys.executable)
    check_demo(newcomer)
    assert (home / ".local/share/recibo/secret-key").exists()


def test_from_a_git_url(newcomer):
    repository = newcomer.folder / "recibo.git"  # Of the working tree, so that what is not yet committed counts.
    git = ["git", "-C", CHECKOUT, f"--git-dir={repository}", f"--work-tree={CHECKOUT}"]
    run("git", "init", "--quiet", "--bare", repository)
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "Test")
    install(newcomer, f"git+file://{repository}", sys.executable)
    check_demo(newcomer)
