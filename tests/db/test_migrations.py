"""No migration breaks or blocks the release before it, which keeps running meanwhile."""

import re
import threading

import psycopg
import pytest
from django.contrib.postgres.operations import AddConstraintNotValid, AddIndexConcurrently, ValidateConstraint
from django.db import IntegrityError, connection, models
from django.db import migrations as operations
from django.db.migrations.state import ProjectState

from ingest.backend import migrating
from ingest.backend.operations import BuildIndex
from recibo.embedded.servers import database_url
from tests.harness.environment import FOLDER
from tests.harness.installation import orm_on
from tests.harness.waiting import wait_for
from tests.migrations import Watcher, ask, released

# What the check cannot know to be safe. Each must match a fault.
ACCEPTED = {
    "0005_journal takes away table ingest_movement": "0.1.0 takes the fence for an outage: see docs/upgrades.md.",
    r"0005_journal (drops|adds) ingest_event unique \(fingerprint": "The same rule, and no ON CONFLICT names it.",
    r"0008_change_runs (drops|adds) ingest_(selected)?run unique \(event_id": "The same, for rows that have events.",
}


@pytest.fixture
def empty(django_db_blocker, new_database):
    with django_db_blocker.unblock(), orm_on(NAME=new_database):
        connection.ensure_connection()
        yield new_database


@pytest.mark.slow
def test_no_migration_breaks_or_blocks_the_release_before_it(empty):
    watcher = Watcher()
    watcher.recorder.ensure_schema()
    waiting = [migration for migration, _ in watcher.migration_plan(watcher.loader.graph.leaf_nodes())]
    state = ProjectState(real_apps=watcher.loader.unmigrated_apps)
    for release in [*released(), watcher.loader.graph.nodes]:
        for migration in [one for one in waiting if (one.app_label, one.name) in release]:
            state = watcher.apply_migration(state, migration)
            waiting.remove(migration)
        watcher.release(state)
    refused = [fault for fault in watcher.faults if not any(re.match(known, fault) for known in ACCEPTED)]
    assert not refused, "\n".join(["docs/upgrades.md says how to avoid these:", *refused])
    assert [known for known in ACCEPTED if not any(re.match(known, fault) for fault in watcher.faults)] == []


def migration(*steps, atomic=False, name="next"):
    made = operations.Migration(name, "ingest")
    made.operations, made.atomic = steps, atomic
    return made


@pytest.fixture
def previous(empty):
    """The state of a release with a large table, `thing`, and a small one, `source`."""
    key = ("id", models.BigAutoField(primary_key=True))
    fields = [key, ("name", models.CharField(max_length=9, unique=True)), ("size", models.IntegerField(null=True))]
    first = migration(operations.CreateModel("Thing", fields), operations.CreateModel("Source", [key]), name="first")
    executor = migrating.Executor(connection)
    executor.recorder.ensure_schema()
    return executor.apply_migration(ProjectState(), first)


def faults_of(previous, *steps, atomic=False):
    watcher = Watcher()
    watcher.release(previous)
    watcher.apply_migration(previous, migration(*steps, atomic=atomic))
    return watcher.faults


def update_all(apps, schema_editor):
    apps.get_model("ingest", "Thing").objects.update(size=1)


def update_some(apps, schema_editor):
    apps.get_model("ingest", "Thing").objects.filter(pk__lt=1000).update(size=1)


def add(field, table="thing"):
    return operations.AddField(table, "new", field)


INDEX = models.Index(fields=["size"], name="by_size")
ONCE = models.UniqueConstraint(fields=["new"], name="once")
POSITIVE = models.CheckConstraint(condition=models.Q(new__gt=0), name="positive")
NULLABLE = models.IntegerField(null=True)
BLOCKS = "reads ingest_thing while it blocks"
BAD = {
    "index": ([operations.AddIndex("thing", INDEX)], BLOCKS),
    "index in SQL": ([operations.RunSQL("create index on ingest_thing (size)")], BLOCKS),
    "unique": ([add(NULLABLE), operations.AddConstraint("thing", ONCE)], BLOCKS),
    "check": ([add(models.PositiveIntegerField(null=True))], BLOCKS),
    "indexed key": ([add(models.ForeignKey("ingest.Source", models.PROTECT, null=True))], BLOCKS),
    "rewrite": ([add(models.FloatField(db_default=models.functions.Random()))], BLOCKS),
    "default in Python alone": ([add(models.IntegerField(default=0), "source")], "nor has a db_default"),
    "removal": ([operations.RemoveField("thing", "size")], "takes away ingest_thing.size"),
    "renaming": ([operations.RenameField("thing", "size", "bulk")], "takes away ingest_thing.size"),
    "table": ([operations.RenameModel("Source", "Origin")], "takes away table ingest_source"),
    "type": ([operations.AlterField("thing", "size", models.TextField(null=True))], "changes the type"),
    "not null": ([operations.AlterField("thing", "size", models.IntegerField())], "requires a value"),
    "lost unique": ([operations.AlterField("thing", "name", models.CharField(max_length=9))], "ON CONFLICT"),
    "new rule": ([BuildIndex("thing", models.UniqueConstraint(fields=["size"], name="one"))], "may not obey"),
    "backfill in SQL": ([operations.RunSQL("UPDATE ingest_thing SET size = 1 WHERE size IS NULL")], "not in batches"),
    "backfill at once": ([operations.RunPython(update_all)], "not in batches"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "fault"), BAD.values(), ids=BAD)
def test_the_check_refuses(previous, steps, fault):
    assert fault in "\n".join(faults_of(previous, *steps))


def test_the_check_refuses_a_backfill_under_another_tables_lock(previous):
    [blocks, at_once] = faults_of(previous, add(NULLABLE, "source"), operations.RunPython(update_some), atomic=True)
    assert f"{BLOCKS} ingest_source" in blocks
    assert "not in batches" in at_once


def test_the_check_accepts_what_is_safe(previous):
    steps = [
        add(models.IntegerField(db_default=1)),
        AddIndexConcurrently("thing", INDEX),
        BuildIndex("thing", ONCE),
        AddConstraintNotValid("thing", POSITIVE),
        ValidateConstraint("thing", "positive"),
        operations.RunPython(update_some),
        operations.RemoveConstraint("thing", "once"),
    ]
    assert faults_of(previous, *steps) == []


def test_a_migration_that_failed_in_an_index_goes_on_from_there(previous):
    connection.connection.execute("INSERT INTO ingest_thing (name) VALUES ('a'), ('b')")
    steps = migration(
        add(models.IntegerField(db_default=0)),
        operations.RunSQL("INSERT INTO ingest_source DEFAULT VALUES"),
        BuildIndex("thing", ONCE),
    )
    with pytest.raises(IntegrityError):
        migrating.Executor(connection).apply_migration(previous.clone(), steps)
    assert ask("SELECT count(*) FROM pg_index WHERE NOT indisvalid") == [(1,)]

    connection.connection.execute("UPDATE ingest_thing SET new = id")
    migrating.Executor(connection).apply_migration(previous.clone(), steps)
    assert ask("SELECT count(*) FROM pg_index WHERE NOT indisvalid") == [(0,)]
    assert ask("SELECT contype FROM pg_constraint WHERE conname = 'once'") == [("u",)]
    assert ask("SELECT count(*) FROM ingest_source") == [(1,)]
    assert ask("SELECT name FROM django_migrations ORDER BY id") == [("first",), ("next",)]


def test_writes_go_on_while_a_migration_waits_for_a_long_transaction(previous, empty):
    url, written = database_url(FOLDER, empty), []

    def write_behind_the_migration(reader):
        with psycopg.connect(url, autocommit=True, options="-c lock_timeout=20s") as writer, reader:
            wait_for("the migration", lambda: writer.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
            written.append(writer.execute("INSERT INTO ingest_thing (name) VALUES ('a')").rowcount)

    reader = psycopg.connect(url)
    reader.execute("SELECT FROM ingest_thing")
    (thread := threading.Thread(target=write_behind_the_migration, args=[reader])).start()
    migrating.Executor(connection).apply_migration(previous, migration(add(NULLABLE)))
    thread.join()
    assert (written, ask("SELECT name, new FROM ingest_thing")) == ([1], [("a", None)])
