import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from random import Random

import pytest
from django.db import connection, transaction
from django.utils import timezone

from ingest.actions import backups, feed, secret_key
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.changes import Change
from tests.harness.environment import SECRET_KEY
from tests.harness.installation import orm_on


@transaction.atomic
def write(count=1, key=None):
    now = timezone.now()
    fields = {"source_id": 1, "payment_id": 1, "at": now, "recorded_at": now, "day": now.date()}
    fields |= {"happened_on": now.date(), "amount": 0, "fee": 0, "net": 0, "blocked": 0}
    ids = feed.reserve_ids(count)
    Change.objects.bulk_create(Change(id=id, key=key or uuid.uuid4(), **fields) for id in ids)
    return ids


def read(after=feed.START, limit=1000):
    page = feed.read(Change.objects.all(), after, limit)
    return [change.pk for change in page.changes], page.cursor


@contextmanager
def open_writer(commit=True):
    """Another connection has written one change, and ends its transaction with the block."""
    written, end = threading.Event(), threading.Event()

    def work():
        with closing(connection), transaction.atomic():
            write()
            written.set()
            end.wait(20)
            transaction.set_rollback(not commit)

    with ThreadPoolExecutor() as pool:
        done = pool.submit(work)
        assert written.wait(20)
        try:
            yield
        finally:
            end.set()
        done.result()


@pytest.mark.parametrize("commit", [True, False])
def test_a_reader_stops_short_of_an_id_that_may_still_commit(transactional_db, commit):
    (first,) = write()
    with open_writer(commit):
        (third,) = write()
        seen, cursor = read()
        assert seen == [first]
    assert read(cursor)[0] == ([first + 1, third] if commit else [third])


def test_the_very_first_id_holds_the_reader_too(transactional_db):
    connection.cursor().execute("ALTER TABLE ingest_change ALTER id RESTART")
    with open_writer():
        write()
        assert read() == ([], feed.START)
    assert read()[0] == [1, 2]


def test_a_reader_sees_each_change_once_among_concurrent_writers(transactional_db):
    def work(seed):
        dice = Random(seed)
        with closing(connection):
            for _ in range(30):
                with transaction.atomic():
                    write(dice.randint(1, 3))
                    connection.cursor().execute("SELECT pg_sleep(%s)", [dice.random() / 100])
                    write(dice.randint(0, 1))
                    transaction.set_rollback(dice.random() < 0.1)

    seen, cursor = [], feed.START
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(work, seed) for seed in range(4)]
        while not all(writer.done() for writer in writers):
            ids, cursor = read(cursor, 20)
            seen += ids
    assert [writer.result() for writer in writers] == [None] * 4
    assert seen
    assert seen + read(cursor)[0] == sorted(Change.objects.values_list("pk", flat=True))


@pytest.mark.slow
def test_a_restore_undoes_only_the_cursors_after_its_backup(transactional_db, postgresql_server, tmp_path):
    secret_key.require_right_key()
    write()
    kept, key = read()[1], uuid.uuid4()
    backups.back_up(tmp_path / "backup.zip", Actor.cli(), timezone.now())
    lost = write(key=key)
    undone = read(kept)[1]
    postgresql_server.create_database(name := f"feed_{key.hex}")
    with orm_on(NAME=name):
        backups.restore(tmp_path / "backup.zip", SECRET_KEY, Actor.cli(), timezone.now())
        with pytest.raises(feed.UndoneCursorError):
            read(undone)
        assert write(key=key) == lost
        with pytest.raises(feed.UndoneCursorError):
            read(undone)
        assert read(kept)[0] == lost


@pytest.mark.parametrize("cursor", ["", "7", "x", "-1", "1-abc", "١-0123456789ab", f"{10**19}-0123456789ab", "0\n"])
def test_a_bad_cursor_is_named(db, cursor):
    with pytest.raises(ActionError, match=r"^after: This is not a cursor"):
        read(cursor)
