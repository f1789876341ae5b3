"""Keeps one event that cannot be read or stored from holding up the others."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from django.db import InterfaceError, InternalError, OperationalError, ProgrammingError, transaction

from ingest.rules.facts import LaterFormat

T = TypeVar("T")
# These say nothing of the event at hand: the database is away, or an upgrade has left this process behind.
NOT_THE_EVENTS_FAULT = (OperationalError, InterfaceError, InternalError, ProgrammingError, LaterFormat)

log = logging.getLogger(__name__)


def isolated(items: Sequence[T], write: Callable[[Sequence[T]], None], set_aside: Callable[[T], None]) -> None:
    """Write the items in order, bisecting around those that fail. The caller keeps the source's lock throughout."""
    try:
        with transaction.atomic():
            write(items)
    except NOT_THE_EVENTS_FAULT:
        raise
    except Exception:
        if half := len(items) // 2:
            isolated(items[:half], write, set_aside)
            isolated(items[half:], write, set_aside)
        else:
            log.exception("An event is set aside")
            set_aside(items[0])
