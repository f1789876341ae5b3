"""The files in deploy/, used as docs/deployment.md says, under a folder of the test's own."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from recibo.embedded.servers import Redis, database_url
from recibo.management.doctor_checks import CHECKS
from tests.harness.environment import open_folder, without_settings
from tests.harness.installation import installed
from tests.harness.newcomer import up
from tests.harness.servers import OldestPostgreSQL, running
from tests.harness.waiting import free_port
from tests.histories import pix

ROOT = Path(__file__).parents[3]
STEPS = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL))


def moved(text, folder):
    for path, ours in {"/opt/recibo": sys.prefix, "/etc/recibo": folder, "/var/backups/recibo": folder}.items():
        text = text.replace(path, str(ours))
    return text


def unit_command(unit, folder, key="ExecStart"):
    line = re.search(rf"^{key}=(.*)", (ROOT / "deploy" / unit).read_text(), re.MULTILINE)[1]
    return shlex.split(moved(line, folder).replace("$$", "$").replace("%%", "%"))


def follow(folder, *beginnings, then):
    """Run the page's lines that begin so, and give what they print."""
    lines = [next(line for line in STEPS.splitlines() if line.startswith(beginning)) for beginning in beginnings]
    script = "\n".join(["HOST=recibo.test PASSWORD=made-up", *(moved(line, folder) for line in lines), then])
    env = without_settings(os.environ)
    return subprocess.check_output(["bash", "-ec", script], cwd=ROOT, env=env, text=True)


def test_systemd_finds_no_fault_in_the_units(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("Checking the units needs systemd-analyze.")
    for unit in ROOT.glob("deploy/recibo-*"):
        (tmp_path / unit.name).write_text(moved(unit.read_text(), tmp_path))
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "recibo" in line]) == (0, [])


def test_the_page_names_what_the_files_hold():
    assert all(list(ROOT.glob(pattern)) for pattern in re.findall(r"deploy/\S+", STEPS))
    front = (ROOT / "deploy/haproxy.cfg").read_text()
    assert re.search(r"sed 's\|(.*?)\|", STEPS)[1] in front
    assert re.search(r"/etc/haproxy/\w+\.pem", STEPS)[0] in front
    assert f"server web 127.0.0.1:{unit_command('recibo-web.service', ROOT)[-1]}" in front


class OwnPostgreSQL(OldestPostgreSQL):
    """As Debian sets one up: on a TCP port, where it asks for a password."""

    def __init__(self, folder):
        self.port = free_port()
        (hba := folder / "hba.conf").write_text("local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        hba.chmod(0o644)
        super().__init__(folder, {"listen_addresses": "127.0.0.1", "port": self.port, "hba_file": hba})

    def connect(self):
        return psycopg.connect(database_url(self.folder, "postgres"), port=self.port, autocommit=True)


@pytest.fixture
def deployed(folder):
    """After the page's second step, but that the role, which is no superuser, is named `ours`."""
    with open_folder(folder / "deployed") as folder:
        redis, redis_port = Redis(folder), free_port()
        redis.command += ["--bind", "127.0.0.1", "--port", str(redis_port)]
        with running(OwnPostgreSQL(folder)) as postgresql, running(redis), postgresql.connect() as superuser:
            for statement in re.findall(r"^CREATE .*", STEPS, re.MULTILINE):
                superuser.execute(statement.replace("recibo", "ours").replace("$PASSWORD", "made-up"))
            printed = follow(folder, "install -D", "sed -i", "echo", "set -a", then="env -0")
            env = dict(entry.split("=", 1) for entry in printed.split("\0") if entry)
            env["DATABASE_URL"] = env["DATABASE_URL"].replace("recibo", "ours").replace(":5432", f":{postgresql.port}")
            env["REDIS_URL"] = env["REDIS_URL"].replace(":6379", f":{redis_port}")
            env["RECIBO_DATA_DIR"] = env["RECIBO_CACHE_DIR"] = str(folder / "unused")
            with installed(folder, env, program=[Path(sys.prefix, "bin/recibo")]) as installation:
                installation.http.headers["X-Forwarded-Proto"] = "https"  # As HAProxy sends it.
                yield installation


@pytest.mark.long
def test_from_the_embedded_servers_to_a_deployment_on_the_oldest_postgresql(embedded, deployed):
    embedded.env["RECIBO_SECRET_KEY"] = old_key = "the-old-key-" * 5
    up(embedded)
    embedded.add_source()
    assert embedded.send("konta", pix("pix.payout.confirmed", 1)) == 200
    embedded.drain()
    (payment,) = embedded.list("payments")
    embedded.cli("backup", backup := embedded.folder / "moving.zip")
    embedded.stop()

    deployed.cli("migrate")
    assert "--key-file" in deployed.cli("restore", backup, check=False).stderr
    deployed.cli("restore", backup, "--key-file", deployed.file("key", old_key))
    deployed.cli("user", "add", "ana", "--role", "admin", "--password-file", "/dev/stdin", input="a long password")
    deployed.spawn(*unit_command("recibo-worker.service", deployed.folder)[1:])
    web = deployed.spawn(*unit_command("recibo-web.service", deployed.folder)[1:-1], deployed.port)
    deployed.wait_until(web, "the web server", deployed.healthy)
    deployed.token = embedded.token
    assert deployed.list("payments") == [payment]
    assert deployed.send("konta", pix("pix.payout.confirmed", 2)) == 200
    deployed.drain()
    assert len(deployed.list("payments")) == 2
    assert deployed.cli("doctor", check=False).stdout.count("ok   ") == len(CHECKS)
    deployed.cli("check", "--deploy", "--fail-level", "WARNING")
    assert not (deployed.folder / "unused").exists()

    os.utime(deployed.file("recibo-old.zip", ""), (0, 0))
    for key in ("ExecStart", "ExecStartPost"):
        subprocess.run(unit_command("recibo-backup.service", deployed.folder, key), env=deployed.env, check=True)
    (kept,) = deployed.folder.glob("recibo-*.zip")
    assert re.fullmatch(r"recibo-\d{8}T\d{6}Z\.zip", kept.name)
