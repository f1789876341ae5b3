"""Upgrading from 0.1.0, whose movements become changes."""

import subprocess
import sys
import zipfile
from collections import Counter
from decimal import Decimal
from importlib import import_module
from unittest.mock import patch

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ingest.actions import backups, books, rebuilding
from ingest.actions.audit import Actor
from ingest.backend import migrating
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Outcome
from ingest.models.runs import Run
from ingest.models.sources import Source
from recibo.embedded.servers import database_url
from tests import histories
from tests.harness import wire
from tests.harness.environment import FOLDER
from tests.harness.installation import installed, orm_on
from tests.harness.pooler import PgBouncer, needs_pgbouncer
from tests.harness.servers import running
from tests.harness.waiting import PATIENCE, wait_for
from tests.manual import ROOT
from tests.released.make import HERE, KEY
from tests.system.faults.traffic import Traffic

BACKUP = HERE / "0.1.0.zip"
COMMIT = "b31bf2a"
HANDLER = """
from ingest.handlers import handler

@handler("*", name="books")
def books(event):
    with open("calls", "a") as calls:
        calls.write(event.idempotency_key + "\\n")
"""


@pytest.fixture
def previous(installation, new_database):
    """The code of 0.1.0, from the repository's history, on a new database that `installation` is given too."""
    installation.env["DATABASE_URL"] = database_url(FOLDER, new_database)
    (folder := installation.folder / "previous").mkdir()
    subprocess.run(["git", "archive", "--output", folder / "code.tar", COMMIT], cwd=ROOT, check=True)
    subprocess.run(["tar", "xf", "code.tar"], cwd=folder, check=True)
    with (
        installed(folder, installation.env, program=[sys.executable, "-m", "dashboard.cli"]) as previous,
        orm_on(NAME=new_database),
    ):
        yield previous


@needs_pgbouncer
def test_an_upgrade_under_traffic_refuses_loses_and_doubles_nothing(previous, installation, new_database):
    previous.cli("migrate")
    previous.cli("source", "add", "pix", "--provider", "minhakonta", "--secret-file", previous.file("key", wire.SECRET))
    previous.token = installation.token = previous.cli("token", "add", "test", "--role", "admin").stdout.strip()
    traffic = Traffic(installation, pause=1, source=Source(name="pix"))
    for version in (previous, installation):
        version.handlers(HANDLER)
    previous.start()
    traffic.urls = [previous.url]
    with running(PgBouncer(installation.folder)) as pooler, traffic.flowing():
        wait_for("handled events", lambda: len(previous.list("runs", status="succeeded")) > 20)

        killed = installation.spawn("migrate")
        installation.wait_until(
            killed, "a step of 0008", migrating.steps_done(connection).filter(name__contains="0008").exists
        )
        killed.kill()
        assert ("ingest", "0021_deployment") not in MigrationRecorder(connection).applied_migrations()
        with patch.dict(installation.env, DATABASE_URL=pooler.url(new_database)):
            at_once = [installation.spawn("migrate") for _ in range(2)]
        assert [one.process.wait(PATIENCE) for one in at_once] == [0, 0]

        traffic.wait_for_more(10)
        assert previous.web.running and previous.worker.running
        assert all(previous.list(name) for name in ("deliveries", "events", "payments", "runs"))
        installation.start()
        traffic.urls = [installation.url]
        traffic.wait_for_more(20)  # Both versions' workers are running.
        previous.stop()
        traffic.wait_for_more(10)

    assert set(traffic.answers) == {200}
    traffic.source = Source.objects.get()
    bodies, events = traffic.audit_events()
    calls = [key for one in (previous, installation) for key in (one.folder / "calls").read_text().split()]
    assert Counter(calls) == Counter(event.idempotency_key("books") for event in events)
    assert set(Change.objects.values_list("origin", flat=True)) == {"migration", "webhook"}
    assert books.disagreements() == []
    assert "Could not read" not in previous.log and "ProgrammingError" not in previous.log
    with connection.cursor() as cursor:
        assert cursor.execute("SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid").fetchall() == []
    histories.receive(clean := histories.make_source("clean"), *bodies)
    assert histories.picture(traffic.source) == histories.picture(clean)


def released_movements():
    columns = backups.read_manifest(BACKUP).columns["ingest_movement"]
    with zipfile.ZipFile(BACKUP) as archive:
        lines = archive.read("tables/ingest_movement").decode().splitlines()
    return [dict(zip(columns, line.split("\t"), strict=True)) for line in lines]


def test_an_interrupted_upgrade_goes_on_keeps_every_key_and_runs_no_handler(
    transactional_db, postgresql_server, monkeypatch
):
    backfill = import_module("ingest.migrations.0006_journal_backfill")
    convert_batch = backfill.convert_batch

    def interrupt_the_third(apps, movements):
        convert_batch(apps, movements)
        if apps.get_model("ingest", "Change").objects.values("payment").distinct().count() > 100:
            raise KeyboardInterrupt

    postgresql_server.create_database("upgraded")
    with orm_on(NAME="upgraded"):
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr(backfill, "BATCH", 50)
            patched.setattr(backfill, "convert_batch", interrupt_the_third)
            backups.restore(BACKUP, KEY, Actor.cli(), timezone.now())
        assert Change.objects.values("payment").distinct().count() == 100
        executor = migrating.Executor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())

        moved = Counter((int(one["payment_id"]), one["kind"], Decimal(one["net"])) for one in released_movements())
        assert Counter(Change.objects.filter(origin="migration").values_list("payment", "movement", "net")) == moved
        assert books.disagreements() == []
        keys = set(Event.objects.exclude(movement_key=None).exclude(payment__net=None).values_list("movement_key"))
        assert len(keys) > 100
        assert keys <= set(Change.objects.values_list("key"))
        assert not Run.objects.exclude(change=None).exists()
        assert all(outcome.seen for outcome in Outcome.objects.all())
        assert [rebuilding.preview(source).types for source in Source.objects.all()] == [{}] * 3
        with pytest.raises(OperationalError, match="Restart Recibo"), connection.cursor() as cursor:
            cursor.execute("SELECT sum(net) FROM ingest_movement WHERE payment_id = ANY('{1}')")  # As 0.1.0 does.
