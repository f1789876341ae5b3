import shutil
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ingest.actions.errors import ActionError
from ingest.models.deliveries import Delivery, Unread
from ingest.models.runs import Handler
from ingest.models.sources import Source
from ingest.models.workers import Worker
from recibo.management import doctor_checks, readiness
from tests.harness import wire
from tests.harness.installation import orm_on


def test_a_database_that_can_lose_commits_fails(db):
    with pytest.raises(ActionError, match="fsync is off"):  # As the tests' own has it.
        doctor_checks.database(timezone.now())


def test_a_database_that_cannot_serve_is_refused_with_its_cure(transactional_db, postgresql_server, monkeypatch):
    with postgresql_server.connect() as superuser:
        superuser.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0")
        superuser.execute("CREATE ROLE lodger LOGIN")
    for database, cure in [({"NAME": "latin"}, "createdb -E UTF8"), ({"USER": "lodger"}, 'recibo OWNER TO "lodger"')]:
        with orm_on(**database), pytest.raises(ActionError, match=cure):
            call_command("migrate", skip_checks=True)

    monkeypatch.setattr(readiness, "OLDEST_POSTGRESQL", 99)
    with pytest.raises(ActionError, match="needs 99 or later"):
        doctor_checks.database(timezone.now())
    monkeypatch.setattr(connection.features, "minimum_database_version", (98,))
    monkeypatch.setattr("django.db.backends.base.base.RAN_DB_VERSION_CHECK", set())
    with orm_on(), pytest.raises(ActionError, match="needs 99 or later"):
        doctor_checks.database(timezone.now())
    monkeypatch.undo()  # Before the database is flushed.


def test_a_database_of_a_later_version_fails(db):
    MigrationRecorder(connection).record_applied("ingest", "9999_later")
    with pytest.raises(ActionError, match="Upgrade Recibo"):
        doctor_checks.migrations(timezone.now())


def test_a_handler_that_no_worker_has_is_named(db):
    now = timezone.now()
    for name in ("loaded", "forgotten"):
        Handler.objects.create(name=name, patterns=["*"], retries=1, timeout=1)
    Worker.objects.create(name="w", host="h", pid=1, handlers=["loaded"], started_at=now, seen_at=now)
    with pytest.raises(ActionError, match=r"runs wait: forgotten\."):
        doctor_checks.workers(now)


def test_the_clock_is_compared_with_the_database(db):
    with pytest.raises(ActionError, match="behind PostgreSQL's"):
        doctor_checks.clock(timezone.now() - timedelta(minutes=1))


def test_the_clock_is_compared_with_genuine_deliveries_only(db):
    source = Source.objects.create(name="mono", provider="mono", time_zone="UTC")
    headers = {name.lower(): value for name, value in wire.signed_headers("mono", b"{}", age=900).items()}
    Delivery.objects.create(source=source, received_at=timezone.now(), headers=headers, body=b"{}", verdict="mismatch")
    assert "no delivery" in doctor_checks.clock(timezone.now())
    Delivery.objects.update(verdict="stale")
    with pytest.raises(ActionError, match=r"9\d\d s ahead of the providers'"):
        doctor_checks.clock(timezone.now())


def test_a_nearly_full_disk_fails(db, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=500_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(ActionError, match=r"Only 0\.50 GB is free"):
        doctor_checks.disk(timezone.now())


def test_workers_that_beat_and_read_nothing_fail(db):
    now, source = timezone.now(), Source.objects.create(name="mono", provider="mono", time_zone="UTC")
    then = now - timedelta(hours=1)
    Worker.objects.create(name="w", host="h", pid=1, handlers=[], started_at=then, seen_at=now)
    assert doctor_checks.workers(now) == "1 running"
    delivery = Delivery.objects.create(source=source, received_at=then, headers={}, body=b"{}", verdict="verified")
    Unread.objects.create(delivery=delivery, source=source)
    with pytest.raises(ActionError, match="still unread"):
        doctor_checks.workers(now)
