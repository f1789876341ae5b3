"""A connection to PostgreSQL that opens itself, and that never keeps anyone waiting for long."""

import asyncio
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from django.db import connections
from psycopg.errors import ConnectionTimeout

from ingest.backend.pooling import SERVER_PID, set_statements

T = TypeVar("T")
Connection = psycopg.AsyncConnection[Any]

CONNECT_SECONDS = 3  # For each host.
WORK_SECONDS = 6
TIMEOUTS = {"statement_timeout": f"{WORK_SECONDS - 1}s", "idle_in_transaction_session_timeout": f"{WORK_SECONDS}s"}


def _settings(local: bool) -> str:
    durable = f"set_config('synchronous_commit', 'on', {local}) WHERE current_setting('synchronous_commit') = 'off'"
    return f"{set_statements(TIMEOUTS, local)} SELECT {durable}"


# What is set once on a direct connection, and what each transaction sets behind a pooler.
SESSION = f"SET default_transaction_isolation = 'read committed'; {_settings(local=False)}"
TRANSACTION = f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {_settings(local=True)}"

logger = logging.getLogger(__name__)


class Unavailable(Exception):
    """It could not be done now. The answer is 503."""


class Rejected(Unavailable):
    """PostgreSQL works, and refuses these values."""


class Database:
    def __init__(self, purpose: str) -> None:
        self.purpose = purpose
        self._connection: Connection | None = None
        self._lock = asyncio.Lock()
        self._pooled = False
        self._cut = False
        self._trouble = ""

    async def run(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Do the work, which may be done twice: a connection that broke while idle is found out only by using it."""
        async with self._lock:
            try:
                result = await self._attempt(work)
            except (psycopg.Error, OSError) as error:
                state = getattr(error, "sqlstate", None) or ""
                self._report(error, state)
                if isinstance(error, psycopg.DataError) or state.startswith(("22", "23", "54")):
                    raise Rejected from error
                await self.close()  # The next one may reach a new primary.
                raise Unavailable from error
        if self._trouble:
            logger.warning("The endpoint can %s again.", self.purpose)
            self._trouble = ""
        return result

    async def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.close()

    async def _attempt(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        self._cut = False
        if self._connection:
            try:
                return await self._watched(self._connection, work)
            except psycopg.Error:
                if self._cut or not self._connection.closed:
                    raise
                await self.close()
        self._connection = await psycopg.AsyncConnection.connect(autocommit=True, **_parameters())
        self._pooled = False
        self._pooled = await self._watched(self._connection, _set_up)
        return await self._watched(self._connection, work)

    async def _watched(self, connection: Connection, work: Callable[[Connection], Awaitable[T]]) -> T:
        watchdog = asyncio.get_running_loop().call_later(WORK_SECONDS, self._hang_up, connection)
        try:
            if not self._pooled:
                return await work(connection)
            async with connection.transaction():
                await connection.execute(TRANSACTION)
                return await work(connection)
        finally:
            watchdog.cancel()

    def _hang_up(self, connection: Connection) -> None:
        """Cancelling the task would have psycopg ask the server to cancel, and wait for a frozen one's answer."""
        self._cut = True
        with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as wire:
            wire.shutdown(socket.SHUT_RDWR)

    def _report(self, error: Exception, state: str) -> None:
        """Once for each kind of trouble. The server's own words can quote a delivery, so only their class is given."""
        if self._cut or isinstance(error, ConnectionTimeout):
            trouble = "PostgreSQL does not answer"
        else:
            trouble = f"{type(error).__name__}, SQLSTATE {state}" if state else str(error).partition("\n")[0]
        if trouble != self._trouble:
            logger.error("The endpoint cannot %s: %s", self.purpose, trouble)
        self._trouble = trouble


async def _set_up(connection: Connection) -> bool:
    """Returns whether it leads to a pooler."""
    [(pid,)] = await (await connection.execute(SERVER_PID)).fetchall()
    if pooled := bool(pid != connection.info.backend_pid):
        connection.prepare_threshold = None
    else:
        await connection.execute(SESSION)
    return pooled


def _parameters() -> dict[str, Any]:
    parameters = connections["default"].get_connection_params()
    for django_only in ("context", "cursor_factory", "prepare_threshold"):
        parameters.pop(django_only, None)
    return {"application_name": "recibo endpoint", **parameters, "connect_timeout": CONNECT_SECONDS}
