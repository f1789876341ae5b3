"""Applies migrations while the previous version keeps running, in steps that can be interrupted at any moment.

A statement that waits for a table's lock makes every later query on that table wait behind it. So a step waits only
briefly, rolls back, and tries again.
"""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from itertools import cycle
from typing import Any

from django.contrib.postgres.operations import NotInTransactionMixin
from django.db import OperationalError, connections, transaction
from django.db.migrations import Migration, RunPython, RunSQL, SeparateDatabaseAndState
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.operations.base import Operation
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import QuerySet
from psycopg.errors import DeadlockDetected, LockNotAvailable

from ingest.backend import rendering
from ingest.backend.pooling import NO_TRANSACTION

STEPS = "recibo steps"  # The app under which django_migrations holds the finished steps of an unfinished migration.
# Seconds that each try waits for a lock. The last is longer than autovacuum takes to give way.
LOCK_WAITS = (0.1, 0.2, 0.4, 0.8, 1.5)
_NEW_INDEX = re.compile(r'\s*CREATE (?:UNIQUE )?INDEX CONCURRENTLY (?:IF NOT EXISTS )?("?\w+"?)')

logger = logging.getLogger(__name__)


def steps_done(connection: Any) -> QuerySet[Any]:
    return MigrationRecorder(connection).migration_qs.filter(app=STEPS)


@contextmanager
def alone() -> Iterator[None]:
    """Wait for any other machine that is migrating.

    The lock is a transaction's, which a pooler respects. It is asked for again and again, because a statement that
    waited for it would hold a snapshot, and the other machine's concurrent index builds wait for every snapshot.
    """
    aside: Any = connections.create_connection("default")
    with closing(aside):
        aside.configure(idle_in_transaction_session_timeout="0")
        aside.set_autocommit(False)
        while True:
            with aside.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                if cursor.execute("SELECT pg_try_advisory_xact_lock(hashtext('recibo migrate'))").fetchone()[0]:
                    break
            aside.rollback()  # A pooler may be short of connections.
            time.sleep(0.5)
        yield


class Executor(MigrationExecutor):
    """An atomic migration is one step. In any other, each operation is one."""

    connection: Any

    def apply_migration(
        self, state: ProjectState, migration: Migration, fake: bool = False, fake_initial: bool = False
    ) -> ProjectState:
        if fake or (fake_initial and migration.initial):
            return super().apply_migration(state, migration, fake, fake_initial)
        report = self.progress_callback or (lambda *_: None)
        report("apply_start", migration, False)
        done = steps_done(self.connection).filter(name__startswith=f"{migration} ")
        finished = set(done.values_list("name", flat=True))

        def finish() -> None:
            with transaction.atomic():
                self.record_migration(migration)  # type: ignore[arg-type, call-arg]  # The stub is wrong.
                done.delete()

        if migration.atomic:
            state = self._persist(state, _step(migration, migration.operations, atomic=True), finish)
        else:
            for number, operation in enumerate(migration.operations):
                step = _step(migration, [operation], _is_atomic(operation))
                if (name := f"{migration} {number}") in finished:
                    state = step.mutate_state(state, preserve=False)
                else:
                    state = self._persist(state, step, partial(self.recorder.record_applied, STEPS, name))
            finish()
        report("apply_success", migration, False)
        return state

    def _migrate_all_forwards(self, state: ProjectState, plan: Any, full_plan: Any, **options: bool) -> ProjectState:
        """Django's own would build every model's class before each migration."""
        wanted = {migration for migration, _ in plan}
        for migration, _ in full_plan:
            if migration in wanted:
                state = self.apply_migration(state, migration, **options)
        return state

    def _persist(self, state: ProjectState, step: Migration, record: Callable[[], None]) -> ProjectState:
        waits = cycle(LOCK_WAITS)
        while True:
            wait = next(waits)
            try:
                with self._waiting(wait), transaction.atomic() if step.atomic else nullcontext():
                    with self.connection.schema_editor(atomic=step.atomic) as editor:
                        after = rendering.apply(step.operations, step.app_label, state, editor)
                    record()
                return after
            except OperationalError as error:
                if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                    raise
            if wait == LOCK_WAITS[-1]:
                logger.warning("Migration %s waits for a long transaction, such as a backup, to end.", step.name[:4])
            time.sleep(4 * wait)

    @contextmanager
    def _waiting(self, seconds: float) -> Iterator[None]:
        def build_patiently(execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
            """Concurrent work on an index blocks no query, and must outwait every transaction that is under way."""
            if not NO_TRANSACTION.search(str(sql)):
                return execute(sql, *rest)
            if (index := _NEW_INDEX.match(sql)) and self._keep_or_drop(index[1]):
                return None
            self.connection.configure(lock_timeout="0")
            result = execute(sql, *rest)
            self.connection.configure(lock_timeout=f"{seconds}s")
            return result

        self.connection.configure(lock_timeout=f"{seconds}s", statement_timeout="0")
        with self.connection.execute_wrapper(build_patiently):
            yield
        self.connection.configure(lock_timeout="0")

    def _keep_or_drop(self, index: str) -> bool:
        """Whether an interrupted run left this index whole. One that it left half built is dropped."""
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(%s)", [index])
            if (found := cursor.fetchone()) == (False,):
                cursor.execute(f"DROP INDEX CONCURRENTLY {index}")
        return bool(found == (True,))


def _step(migration: Migration, operations: Any, atomic: bool) -> Migration:
    step = Migration(migration.name, migration.app_label)
    step.operations, step.atomic = operations, atomic  # type: ignore[misc]
    return step


def _is_atomic(operation: Operation) -> bool:
    """Whether it commits together with the record of it. Any other may run twice."""
    if isinstance(operation, SeparateDatabaseAndState):
        return all(map(_is_atomic, operation.database_operations))
    if isinstance(operation, RunSQL):
        return not NO_TRANSACTION.search(str(operation.sql))
    if isinstance(operation, RunPython):
        return bool(operation.atomic)
    return not isinstance(operation, NotInTransactionMixin)
