"""The movements of 0.1.0 become changes."""

import zipfile
from collections import Counter
from decimal import Decimal
from importlib import import_module

import pytest
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from ingest.actions import backups, books, rebuilding
from ingest.actions.audit import Actor
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Outcome
from ingest.models.runs import Run
from ingest.models.sources import Source
from tests.harness.installation import orm_on
from tests.released.make import HERE, KEY

BACKUP = HERE / "0.1.0.zip"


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
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(backfill, "BATCH", 50)
            patch.setattr(backfill, "convert_batch", interrupt_the_third)
            backups.restore(BACKUP, KEY, Actor.cli(), timezone.now())
        assert Change.objects.values("payment").distinct().count() == 100
        executor = MigrationExecutor(connection)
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
