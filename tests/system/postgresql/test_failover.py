"""Two real servers, a primary and its streaming standby, both named in DATABASE_URL."""

import subprocess
from contextlib import ExitStack
from urllib.parse import quote

from recibo.embedded.servers import PostgreSQL, socket_folder
from tests.harness.environment import DATABASE, open_folder
from tests.harness.installation import orm_on
from tests.harness.servers import running
from tests.harness.waiting import wait_for
from tests.system.faults.traffic import Traffic


def standby_of(primary, folder):
    """It confirms every commit, as a standby must if a failover is to lose nothing."""
    standby = PostgreSQL(folder, {"primary_conninfo": f"host={socket_folder(primary.folder)} user=recibo"})
    primary.stop()
    subprocess.run(["cp", "-a", primary.data, standby.data], check=True)
    (standby.data / "standby.signal").touch()
    primary.command.append("--synchronous_standby_names=*")
    primary.start_and_wait()
    return standby


def test_work_moves_to_the_promoted_standby_though_the_first_host_is_silent(isolated_installation):
    installation, primary = isolated_installation, isolated_installation.postgresql
    traffic = Traffic(installation)
    assert installation.token
    with ExitStack() as stack:
        folder = stack.enter_context(open_folder(installation.folder / "standby"))
        standby = stack.enter_context(running(standby_of(primary, folder)))
        hosts = ",".join(f"{quote(str(socket_folder(one.folder)), safe='')}:5432" for one in (primary, standby))
        installation.env["DATABASE_URL"] = f"postgresql://recibo@{hosts}/{DATABASE}?connect_timeout=2"
        installation.start()
        with traffic.flowing():
            traffic.wait_for_more(20)
            # Its sessions end, as TCP would end them in time. New ones are accepted, and never answered.
            postmaster = primary.family()[0]
            postmaster.suspend()
            stack.callback(primary.kill)
            for backend in postmaster.children():
                backend.kill()
            wait_for("a refusal", lambda: 503 in traffic.answers)
            with standby.connect() as superuser:
                superuser.execute("SELECT pg_promote()")
            traffic.wait_for_more(20)
        wait_for("the pages", lambda: installation.get("/api/v1/status").status_code == 200)
        assert installation.web.running and installation.worker.running
        with orm_on(HOST=str(socket_folder(folder))):
            traffic.audit()
