"""How a process of the worker waits for PostgreSQL: for a notification, or for an outage to end."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

from django.conf import settings
from django.db import Error, InterfaceError, InternalError, OperationalError, connection, connections

from ingest.actions.waking import CHANNEL

logger = logging.getLogger(__name__)

OUTAGES = (OperationalError, InterfaceError, InternalError)
# In seconds.
PAUSE = 1 * settings.RECIBO_TIME_SCALE  # After a server has failed.
STOP_CHECK = 0.1
POLL = 0.2  # Between looks for work, where no notification can come.
DIRECT_PAUSE = 30 * settings.RECIBO_TIME_SCALE  # After the direct connection has failed.


class Listener:
    """It listens on the process's own connection, where psycopg keeps the notifications that come during a query.

    A pooler passes none on. Behind one it listens on the direct connection, and with no such connection it polls.
    """

    def __init__(self, stopping: Event, topic: str = "") -> None:
        self.stopping = stopping
        self.topic = topic
        self.session: Any = None
        self.try_direct_at = 0.0 if "direct" in connections else math.inf

    def wait(self, until: float) -> None:
        """Return when there may be work, at this `time.monotonic()`, or when asked to stop."""
        if not connection.pooled:  # type: ignore[attr-defined]
            self.hear(connection, until)
        elif time.monotonic() < self.try_direct_at or not self._hear_directly(until):
            self.stopping.wait(min(POLL, until - time.monotonic()))

    def hear(self, database: Any, until: float) -> bool:
        """Whether a notification came that has no topic, or ours. The first call only starts to listen."""
        if self.session is None or self.session is not database.connection:
            with database.cursor() as cursor:
                cursor.execute(f"LISTEN {CHANNEL}")
            self.session = database.connection
            return False  # Work may have come while nobody listened.
        with database.wrap_database_errors:
            while not self.stopping.is_set():
                left = max(until - time.monotonic(), 0)
                heard = {one.payload for one in self.session.notifies(timeout=min(left, STOP_CHECK), stop_after=1)}
                if heard & {"", self.topic}:
                    return True
                if not left:
                    break
        return False

    def _hear_directly(self, until: float) -> bool:
        direct: Any = connections["direct"]
        try:
            if not direct.pooled:
                self.hear(direct, until)
                return True
            trouble = "it leads to a pooler"
        except Error as error:
            trouble = str(error).partition("\n")[0]
        logger.warning("Polling, because RECIBO_DIRECT_DATABASE_URL cannot be used: %s", trouble)
        direct.close()
        self.try_direct_at = time.monotonic() + DIRECT_PAUSE
        return False


@contextmanager
def outlasting_postgresql(who: str) -> Iterator[None]:
    """If PostgreSQL fails in the block, pause and leave it. The next query connects again."""
    try:
        yield
    except OUTAGES as error:
        logger.warning("%s waits for PostgreSQL: %s", who, error)
        connection.close()
        time.sleep(PAUSE)


def limit_silence(seconds: float) -> None:
    """Have PostgreSQL end a transaction that is idle this long, which frees a frozen worker's locks. 0 is never."""
    limit = f"{seconds * settings.RECIBO_TIME_SCALE}s"
    connection.configure(idle_in_transaction_session_timeout=limit)  # type: ignore[attr-defined]
