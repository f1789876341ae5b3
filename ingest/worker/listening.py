"""How a process of the worker waits for PostgreSQL: for a notification, or for an outage to end."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection

from ingest.actions.waking import CHANNEL

logger = logging.getLogger(__name__)

OUTAGES = (OperationalError, InterfaceError, InternalError)
# In seconds.
PAUSE = 1 * settings.RECIBO_TIME_SCALE  # After a server has failed.
STOP_CHECK = 0.1


class Listener:
    """It listens on the process's own connection, where psycopg keeps the notifications that come during a query."""

    def __init__(self, stopping: Event) -> None:
        self.stopping = stopping
        self.session: Any = None

    def wait(self, until: float) -> None:
        """Return at a notification, at this `time.monotonic()`, or when asked to stop."""
        if self.session is None or self.session is not connection.connection:
            with connection.cursor() as cursor:
                cursor.execute(f"LISTEN {CHANNEL}")
            self.session = connection.connection
            return  # Work may have come while nobody listened.
        with connection.wrap_database_errors:
            while not self.stopping.is_set():
                left = max(until - time.monotonic(), 0)
                if list(connection.connection.notifies(timeout=min(left, STOP_CHECK), stop_after=1)) or not left:
                    return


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
    with connection.cursor() as cursor:
        cursor.execute(f"SET idle_in_transaction_session_timeout = '{seconds * settings.RECIBO_TIME_SCALE}s'")
