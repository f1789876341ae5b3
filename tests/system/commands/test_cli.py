"""What `recibo` does before and around every command."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from recibo.embedded.servers import database_url
from tests.harness.environment import FOLDER


def one_line(done):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def test_help_lists_only_our_commands_and_touches_nothing(newcomer):
    overview = newcomer.cli("--help").stdout
    listed = {line.split()[0] for line in overview.splitlines() if line.startswith("  ")}
    assert {"up", "web", "worker", "migrate", "source", "backup", "doctor"} <= listed
    assert not {"demo", "runserver", "shell", "flush"} & listed
    assert "--port" in newcomer.cli("web", "--help").stdout
    manage = Path(__file__).parents[3] / "manage.py"
    assert subprocess.check_output([sys.executable, manage, "--help"], env=newcomer.env, text=True) == overview
    assert not (newcomer.folder / "data").exists()


def test_a_mistyped_command_starts_no_server(newcomer):
    assert "Did you mean migrate?" in one_line(newcomer.cli("migrat", check=False))
    assert "1 to 65535" in newcomer.cli("web", "--port", "70000", check=False).stderr
    assert not (newcomer.folder / "data/postgresql").exists()


def test_commands_at_once_share_servers_that_run_only_as_long_as_they_do(newcomer):
    with ThreadPoolExecutor() as pool:
        tokens = list(pool.map(newcomer.add_token, ["support", "finance", "admin"]))
    assert len(set(tokens)) == 3
    data = newcomer.env["RECIBO_DATA_DIR"]
    assert not [p for p in psutil.process_iter(["cmdline"]) if data in " ".join(p.info["cmdline"] or [])]
    count = "from ingest.models.people import Token; print(Token.objects.count())"
    assert newcomer.cli("shell", "-v0", "-c", count).stdout == "3\n"


def test_each_data_folder_gets_a_key_of_its_own(newcomer):
    code = "from recibo.embedded.folder import DataFolder; print(DataFolder().key())"
    first, again, other = (
        subprocess.check_output([sys.executable, "-c", code], env={"RECIBO_DATA_DIR": str(newcomer.folder / name)})
        for name in "aab"
    )
    assert first == again != other
    assert len(first) > 50


def test_an_unreachable_or_unmigrated_database_gets_one_line(installation, postgresql_server):
    def add_token(url):
        return installation.cli("token", "add", "t", "--role", "admin", check=False, env={"DATABASE_URL": url})

    message = one_line(add_token(f"postgresql://recibo:hunter2@/recibo?host={installation.folder}"))
    assert message.startswith("PostgreSQL cannot be used")
    assert "hunter2" not in message

    postgresql_server.create_database("unmigrated")
    assert "Run `recibo migrate`." in one_line(add_token(database_url(FOLDER, "unmigrated")))
    assert "DATABASE_URL cannot be used" in one_line(add_token("localhost"))


def test_the_web_server_starts_without_its_database_and_answers_503(installation):
    installation.env["DATABASE_URL"] = database_url(installation.folder, "absent")
    installation.start_web()
    assert installation.send("konta", {}) == 503


def test_a_folder_that_the_servers_cannot_use_is_named(newcomer):
    closed = newcomer.folder / "closed"
    closed.mkdir(0o700 if os.geteuid() == 0 else 0o500)
    message = one_line(newcomer.cli("migrate", check=False, env={"RECIBO_DATA_DIR": str(closed / "data")}))
    assert str(closed / "data") in message
