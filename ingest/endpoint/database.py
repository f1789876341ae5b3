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

T = TypeVar("T")
Connection = psycopg.AsyncConnection[Any]

CONNECT_SECONDS = 3
WORK_SECONDS = 6
SESSION = f"""
    SET statement_timeout = '{WORK_SECONDS - 1}s';
    SET idle_in_transaction_session_timeout = '{WORK_SECONDS}s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""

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
        async with asyncio.timeout(CONNECT_SECONDS):
            self._connection = await psycopg.AsyncConnection.connect(autocommit=True, **_parameters())
        await self._watched(self._connection, lambda connection: connection.execute(SESSION))
        return await self._watched(self._connection, work)

    async def _watched(self, connection: Connection, work: Callable[[Connection], Awaitable[T]]) -> T:
        watchdog = asyncio.get_running_loop().call_later(WORK_SECONDS, self._hang_up, connection)
        try:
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
        if self._cut or isinstance(error, TimeoutError):
            trouble = "PostgreSQL does not answer"
        else:
            trouble = f"{type(error).__name__}, SQLSTATE {state}" if state else str(error).partition("\n")[0]
        if trouble != self._trouble:
            logger.error("The endpoint cannot %s: %s", self.purpose, trouble)
        self._trouble = trouble


def _parameters() -> dict[str, Any]:
    parameters = connections["default"].get_connection_params()
    for django_only in ("context", "cursor_factory", "prepare_threshold"):
        parameters.pop(django_only, None)
    return {"application_name": "recibo endpoint", **parameters}
