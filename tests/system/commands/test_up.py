"""`recibo up` as a whole. A start takes seconds, so each test follows one story."""

import signal
import socket
import stat
from pathlib import Path

import psutil
import pytest

from recibo.embedded.servers import socket_folder
from tests.harness import wire
from tests.harness.newcomer import alive, part, sign_in, up
from tests.harness.waiting import free_port, wait_for


def payout(name):
    return {"event_type": "pix.payout.confirmed", "transaction_id": name, "external_id": name, "amount": 300000}


def received(installation):
    installation.drain()
    return sorted(event["external_id"] for event in installation.list("events"))


def stop(child, number):
    """Signal `up` alone, and give its exit status and whatever outlived it."""
    family = child.family()
    child.process.send_signal(number)
    return child.process.wait(60), alive(family)


def test_a_first_start_shows_a_password_once_and_a_second_keeps_everything(newcomer):
    first = up(newcomer)
    assert f"running at {newcomer.url}" in newcomer.log
    assert sign_in(newcomer.http, "admin", first.password)
    newcomer.add_source()
    assert newcomer.send("konta", payout("one")) == 200
    assert stop(first, signal.SIGINT) == (0, [])

    second = up(newcomer)
    assert second.password is None
    assert sign_in(newcomer.http, "admin", first.password)
    assert received(newcomer) == ["one"]
    assert stop(second, signal.SIGTERM) == (0, [])
    assert "Traceback" not in newcomer.log
    assert wire.SECRET not in newcomer.log


def test_it_is_closed_to_other_machines_and_other_users(newcomer):
    child = up(newcomer)
    data = Path(newcomer.env["RECIBO_DATA_DIR"])

    listening = {c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.port == newcomer.port}
    assert listening == {("127.0.0.1", newcomer.port)}
    assert "--listen_addresses=" in part(child, "postgres").cmdline()
    assert "--port 0" in " ".join(part(child, "redis-server").cmdline())
    assert 0 not in {part(child, name).uids().real for name in ("postgres", "redis-server")}
    assert {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in data.iterdir()} == dict.fromkeys(
        ["host.json", "lock", "postgresql", "postgresql.log", "redis.log", "secret-key", "sockets"], 0
    )


def test_each_child_that_dies_is_started_again(embedded):
    child = up(embedded)
    embedded.add_source()
    names = ["postgres", "redis-server", "web", "worker"]
    for name in names:
        victim = part(child, name)
        orphans = victim.children(recursive=True)
        victim.kill()
        wait_for(f"a new {name}", lambda name=name, victim=victim: part(child, name) not in (None, victim))
        wait_for("its orphans to end", lambda orphans=orphans: not alive(orphans))
        wait_for("health", embedded.healthy)
        wait_for("a 200", lambda name=name: embedded.send("konta", payout(name)) == 200)
    assert received(embedded) == names


@pytest.mark.parametrize("victims", ["up alone", "everything", "up, with the rest frozen"])
@pytest.mark.long
def test_a_start_after_kill_9_keeps_the_data_and_leaves_no_orphans(embedded, victims):
    first = up(embedded)
    embedded.add_source()
    assert embedded.send("konta", payout("acknowledged")) == 200
    family = first.family()
    if victims == "everything":
        first.kill()
    elif victims == "up alone":
        first.process.kill()
        wait_for("the children to follow it", lambda: not alive(family))
    else:
        for name in ("postgres", "redis-server", "web", "worker"):
            part(first, name).suspend()
        first.process.kill()
    first.process.wait()

    up(embedded)
    assert received(embedded) == ["acknowledged"]
    wait_for("the old processes to end", lambda: not alive(family))


def test_a_taken_port_is_named_before_anything_starts(newcomer):
    # With SO_REUSEPORT, as another granian has it: the two would share the deliveries without a word.
    with socket.create_server(("127.0.0.1", newcomer.port), reuse_port=True):
        refused = newcomer.cli("up", "--port", newcomer.port, check=False)
    assert refused.returncode == 2
    assert refused.stderr.startswith(f"Port {newcomer.port} is already in use.")
    assert not (newcomer.folder / "data/postgresql").exists()


def test_a_data_folder_in_use_is_named_and_left_alone(embedded):
    child = up(embedded)
    parts = psutil.Process(child.process.pid).children()
    refused = embedded.cli("up", "--port", free_port(), check=False)
    assert refused.returncode == 2
    assert f"{embedded.folder}/data is in use by `recibo up` (process {child.process.pid})" in refused.stderr
    assert alive(parts) == parts


@pytest.mark.long
def test_a_data_folder_may_have_a_long_and_odd_path(newcomer):
    data = newcomer.folder / ("Relatórios, 100% 'meus' " * 4) / ("x" * 150)
    newcomer.env["RECIBO_DATA_DIR"] = str(data)
    try:
        up(newcomer)
        newcomer.add_source()
        assert newcomer.send("konta", payout("one")) == 200
        assert received(newcomer) == ["one"]
        assert stat.S_IMODE(socket_folder(data).stat().st_mode) == 0o700
    finally:
        newcomer.stop()
    assert not socket_folder(data).exists()


def test_with_both_urls_nothing_is_embedded(installation):
    installation.env |= {name: str(installation.folder / "unused") for name in ("RECIBO_DATA_DIR", "RECIBO_CACHE_DIR")}
    child = up(installation)
    assert installation.healthy()
    assert (part(child, "postgres"), part(child, "redis-server")) == (None, None)
    assert not (installation.folder / "unused").exists()

    refused = installation.cli("up", "--demo", "--port", free_port(), check=False)
    assert (refused.returncode, "never mix" in refused.stderr) == (2, True)


@pytest.mark.long
def test_a_broken_module_of_handlers_stops_only_the_worker_until_it_is_mended(embedded):
    embedded.handlers("import a_module_that_is_missing")
    up(embedded)
    embedded.add_source()
    wait_for("the pauses to grow", lambda: "The worker stopped. Starting it again in 1 s." in embedded.log)
    assert "a_module_that_is_missing" in embedded.log
    assert embedded.send("konta", payout("meanwhile")) == 200
    embedded.handlers("")
    assert received(embedded) == ["meanwhile"]


@pytest.mark.long
def test_the_demo_has_its_own_database_and_commands_follow_it(embedded):
    embedded.add_source("real")
    embedded.handlers("raise SystemExit('Real handlers were loaded.')")
    embedded.env["RECIBO_NOTIFY"] = f"json://127.0.0.1:{free_port()}"
    first = up(embedded, "--demo")
    wait_for("the demo's payments", lambda: embedded.list("payments"))
    assert "The demo ignores RECIBO_HANDLERS and RECIBO_NOTIFY" in embedded.log
    code = "from django.conf import settings; print(settings.RECIBO_HANDLERS, settings.RECIBO_NOTIFY)"
    guest = embedded.cli("shell", "-v0", "-c", code)
    assert guest.stdout == "['ingest.demo.handlers'] []\n"
    assert guest.stderr.startswith("Using the demo's database")
    del embedded.env["RECIBO_HANDLERS"], embedded.env["RECIBO_NOTIFY"]
    assert embedded.send("real", payout("one")) == 404
    assert stop(first, signal.SIGINT) == (0, [])

    second = up(embedded, "--demo")
    assert sign_in(embedded.http, "admin", second.password)
    second.stop()

    up(embedded)
    assert embedded.get("/api/v1/payments").status_code == 401  # The token was the demo's.
    assert embedded.get("/api/v1/deliveries", embedded.add_token("admin")).json()["results"] == []
    assert embedded.send("real", payout("one")) == 200
