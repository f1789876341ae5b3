"""Connections that work the same directly and through a pooler in transaction mode, such as PgBouncer.

A pooler gives each transaction whichever server connection is free, so nothing set for a session can be relied on.
"""

import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any
from weakref import WeakKeyDictionary

from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

# A pooler makes up the process id that it tells a client on connecting, so that id differs from this answer.
SERVER_PID = "SELECT pg_backend_pid()"
NO_TRANSACTION = re.compile(r"\b(CONCURRENTLY|VACUUM)\b")  # Statements that PostgreSQL runs only by themselves.
# At the default, 4, a list filtered by a source that fell silent walks every newer row rather than its index.
PLANNER = {"random_page_cost": "1.1"}
SPOOL_IN_MEMORY = 1 << 20
Cursor: Any = base.Cursor  # Django's stubs leave out that it is psycopg's.


def set_statements(settings: Mapping[str, str], local: bool) -> str:
    return "".join(f"SET {'LOCAL ' if local else ''}{name} = '{value}'; " for name, value in settings.items())


@dataclass
class Session:
    pooled: bool
    settings: dict[str, str] = field(default_factory=dict)


_sessions: WeakKeyDictionary[Any, Session] = WeakKeyDictionary()  # By psycopg's connection, which web requests share.


class PooledCursor(Cursor):
    """Sends the session's settings ahead of each transaction's first statement, in the same round trip."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        is_first = self.connection.info.transaction_status == TransactionStatus.IDLE
        if not is_first or not isinstance(query, str) or NO_TRANSACTION.search(query):
            return super().execute(query, params, **options)
        settings = _sessions[self.connection].settings
        super().execute(set_statements(settings, local=True) + query, params, **options)
        for _ in settings:
            self.nextset()
        return self


class SpoolingCursor(Cursor):
    """Stands in for a cursor WITH HOLD: the rows wait in a temporary file, so neither memory nor a server is held."""

    spool: Any = None

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        self.spool = SpooledTemporaryFile(SPOOL_IN_MEMORY)  # noqa: SIM115
        count = 0
        with self.connection.transaction():
            _set_for_transaction(self.connection)
            for row in self.stream(query, params):
                pickle.dump(row, self.spool)
                count += 1
        self.spool.seek(0)
        self.rows = (pickle.load(self.spool) for _ in range(count))
        return self

    def fetchmany(self, size: int = 0) -> list[Any]:
        return list(islice(self.rows, size or self.arraysize))

    def close(self) -> None:
        if self.spool:
            self.spool.close()
        super().close()


class DatabaseWrapper(base.DatabaseWrapper):
    @property
    def pooled(self) -> bool:
        self.ensure_connection()
        return _sessions[self.connection].pooled

    def configure(self, **settings: str) -> None:
        """Set PostgreSQL's parameters for as long as this connection lasts. Call it outside a transaction."""
        self.ensure_connection()
        session = _sessions[self.connection]
        if not session.pooled and not settings.items() <= session.settings.items():
            with self.wrap_database_errors:
                self.connection.execute(set_statements(settings, local=False))
        session.settings |= settings

    def init_connection_state(self) -> None:
        if self.connection not in _sessions:
            (pid,) = self.connection.execute(SERVER_PID).fetchone()
            _sessions[self.connection] = Session(pooled=pid != self.connection.info.backend_pid)
            self.configure(**PLANNER)
        super().init_connection_state()

    def create_cursor(self, name: Any = None) -> Any:
        if self.pooled:
            if not name:
                return PooledCursor(self.connection)
            if self.connection.autocommit:
                return SpoolingCursor(self.connection)
            _set_for_transaction(self.connection)
        return super().create_cursor(name)


def _set_for_transaction(connection: Any) -> None:
    connection.execute(set_statements(_sessions[connection].settings, local=True))
