import asyncio
import time
from threading import Event

import pytest
from django.db import Error, connection, connections, transaction
from django.utils import timezone

from ingest.actions import backups, secret_key
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.waking import wake
from ingest.endpoint.database import Database
from ingest.models.payments import Payment
from ingest.worker.listening import Listener
from recibo.management import trials
from tests.harness.environment import DATABASE, SECRET_KEY
from tests.harness.installation import orm_on
from tests.harness.pooler import PgBouncer, needs_pgbouncer
from tests.harness.servers import running
from tests.harness.waiting import PATIENCE
from tests.histories import make_source, pix, receive
from tests.system.faults.traffic import Traffic

pytestmark = needs_pgbouncer
LEFT_BEHIND = """
    SELECT ARRAY(SELECT name FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'
                 AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')),  -- PgBouncer's own.
        (SELECT count(*) FROM pg_cursors WHERE is_holdable), (SELECT count(*) FROM pg_listening_channels()),
        (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')
"""


@pytest.fixture
def pooler(transactional_db, folder):
    with running(PgBouncer(folder)) as pooler:
        pooler.on_each_server("SELECT")
        yield pooler


def through(pooler, name=DATABASE):
    return orm_on(HOST="127.0.0.1", PORT=pooler.port, NAME=name)


@pytest.fixture
def direct(monkeypatch):
    """Sets RECIBO_DIRECT_DATABASE_URL for this process: the tests' own database, but for these changes."""
    own = dict(connection.settings_dict)

    def set_direct(**changes):
        monkeypatch.setitem(connections.settings, "direct", own | changes)
        connections["direct"] = database = type(connections["default"])(own | changes, "default")
        opened.append(database)

    opened = []
    yield set_direct
    for database in opened:
        database.close()
    del connections["direct"]


def test_everything_runs_with_nothing_else_set(pooler, installation):
    installation.env["DATABASE_URL"] = pooler.url()
    traffic = Traffic(installation)
    installation.start()
    with traffic.flowing():
        traffic.wait_for_more(60)
    assert set(traffic.answers) == {200}
    installation.drain()

    installation.sign_in("admin")
    payment = Payment.objects.first()
    for path in ("/", "/payments/", f"/payments/{payment.pk}/", "/events/", "/runs/", "/statement/"):
        assert installation.http.get(path).status_code == 200, path
    assert installation.get("/metrics").status_code == 200
    ledger = installation.file("ledger.csv", "external_id,amount\nabsent,1.50\n")
    assert installation.cli("reconcile", ledger, "--source", "pix", check=False).returncode == 1
    doctor = installation.cli("doctor", check=False).stdout
    assert "ok   work " in doctor and "workers poll" in doctor and "ok   workers" in doctor
    traffic.audit()
    assert "PostgreSQL" not in installation.log and '"error"' not in installation.log
    assert pooler.on_each_server(LEFT_BEHIND, 10) == [([], 0, 0, 0)] * 10


def test_settings_hold_in_every_transaction_and_long_reads_come_whole(pooler):
    receive(make_source(), *(pix("pix.charge.paid", number) for number in range(5)))
    expected = list(Payment.objects.order_by("id").values_list("id", "amount", "settled_at", "flags"))
    with through(pooler):
        assert connection.pooled
        rows = Payment.objects.order_by("id").values_list("id", "amount", "settled_at", "flags")
        assert [row for row in rows.iterator(2) if Payment.objects.exists()] == expected
        with transaction.atomic():
            assert list(rows.iterator(2)) == expected
        with connection.cursor() as cursor:
            assert {cursor.execute("SHOW random_page_cost").fetchone() for _ in range(5)} == {("1.1",)}

        connection.configure(idle_in_transaction_session_timeout="50ms")
        with pytest.raises(Error, match="idle-in-transaction"), transaction.atomic():
            Payment.objects.exists()
            time.sleep(0.5)
            Payment.objects.exists()
    assert not connection.pooled


def test_the_endpoint_commits_durably_whatever_the_default(folder, transactional_db, postgresql_server, new_database):
    async def durability():
        async def ask(connection):
            return await (await connection.execute("SHOW synchronous_commit")).fetchone()

        database = Database("ask")
        found = {await database.run(ask) for _ in range(10)}
        await database.close()
        return found

    with postgresql_server.connect() as superuser:
        superuser.execute(f"ALTER DATABASE {new_database} SET synchronous_commit = off")
    with running(PgBouncer(folder)) as pooler, through(pooler, new_database):
        assert asyncio.run(durability()) == {("on",)}


def test_a_backup_is_made_restored_and_given_a_new_key(pooler, folder, new_database, monkeypatch):
    receive(make_source(), pix("pix.charge.paid"))
    with through(pooler):
        secret_key.require_right_key()
        backups.back_up(folder / "backup.zip", Actor.cli(), timezone.now())
    with through(pooler, new_database):
        backups.restore(folder / "backup.zip", SECRET_KEY, Actor.cli(), timezone.now())
        assert Payment.objects.get().state == "settled"
        running_still = connections.create_connection("default")
        monkeypatch.setattr(secret_key.time, "sleep", lambda _: running_still.cursor().execute("SELECT"))
        with pytest.raises(ActionError, match="still running"):
            secret_key.rotate(Actor.cli(), "new" * 20)
        running_still.close()
        monkeypatch.setattr(secret_key.time, "sleep", lambda _: None)
        secret_key.rotate(Actor.cli(), "new" * 20)
        monkeypatch.undo()
        assert secret_key.fits("new" * 20)


def test_the_direct_url_brings_notifications_back_and_its_failure_brings_polling(pooler, direct, caplog, monkeypatch):
    monkeypatch.setattr("ingest.worker.listening.POLL", 2 * PATIENCE)
    direct()
    with through(pooler):
        assert "at once" in trials.waking(timezone.now())
        listener, until = Listener(Event()), time.monotonic() + PATIENCE
        listener.wait(until)
        wake()
        listener.wait(until)
        assert time.monotonic() < until

        monkeypatch.setattr("ingest.worker.listening.POLL", 0.01)
        direct(NAME="absent")
        listener.wait(until)
        listener.wait(until)
        assert time.monotonic() < until
        assert caplog.text.count("Polling, because") == 1

        monkeypatch.setattr(trials, "PATIENCE", 0.2)
        wrong = {"cannot be used": {"NAME": "absent"}, "another database": {"NAME": "postgres"}}
        for cure, changes in (wrong | {"leads to a pooler": {"HOST": "127.0.0.1", "PORT": pooler.port}}).items():
            direct(**changes)
            with pytest.raises(ActionError, match=cure):
                trials.waking(timezone.now())


@pytest.mark.parametrize("unfit", [{"pool_mode": "statement"}, {"default_pool_size": 1}], ids=str)
def test_doctor_fails_a_pooler_that_cannot_work(transactional_db, folder, monkeypatch, unfit):
    monkeypatch.setattr("ingest.endpoint.database.WORK_SECONDS", 1)
    with (
        running(PgBouncer(folder, **unfit)) as pooler,
        through(pooler),
        pytest.raises(ActionError, match="transaction mode, and give it 20"),
    ):
        trials.work(timezone.now())
