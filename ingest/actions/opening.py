"""Has a source's provider read stored bytes. Bodies are fetched a few megabytes at a time, and none is kept."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Length

from ingest.models.deliveries import Delivery, Obstacle
from ingest.models.events import Event
from ingest.models.sources import Source
from ingest.rules.facts import Facts
from ingest.rules.messages import Message, open_body, open_part
from ingest.rules.providers.isolation import CannotStart, Overrun, ProviderFault, guarded

BATCH_BYTES = 8 * 2**20
MOST_OVERRUNS = 3  # When reading events again. Each costs seconds, so the rest of the batch is then not tried.
EVENT_BODY = Coalesce("part", "delivery__body")

log = logging.getLogger(__name__)


class Opened(NamedTuple):
    """One event of a delivery."""

    id: int  # The delivery's.
    position: int
    received_at: datetime
    message: Message


class Contents(NamedTuple):
    id: int
    received_at: datetime
    secret_id: int | None
    messages: Sequence[Message]
    obstacle: Obstacle | None = None  # Why it was not read.

    @property
    def events(self) -> list[Opened]:
        return [Opened(self.id, position, self.received_at, one) for position, one in enumerate(self.messages)]


def open_deliveries(source: Source, ids: Sequence[int]) -> Iterator[Contents]:
    """In order of id."""
    provider, dialect = source.rules, source.dialect
    rows = _with_bodies(Delivery.objects.all(), ids, F("body"), "received_at", "secret_id", "headers")
    for pk, body, received_at, secret_id, headers in rows:
        try:
            messages = guarded(open_body, provider, source.name, dialect, headers, bytes(body))
            obstacle = Obstacle.TOO_MANY if messages is None else None
            error = next((message.error for message in messages or () if message.error), None)
        except CannotStart:
            raise
        except ProviderFault as fault:
            messages, error = None, fault
            obstacle = Obstacle.OVERRAN if isinstance(fault, Overrun) else Obstacle.RAISED
        if error:
            log.error("The provider's code raised on a delivery", exc_info=error, extra={"delivery": pk})
        yield Contents(pk, received_at, secret_id, messages or (), obstacle)


def reopen(source: Source, event_ids: Sequence[int]) -> dict[int, Message]:
    """Read each event's own bytes again, with `source` as it is in memory. No body is split a second time."""
    provider, dialect = source.rules, source.dialect
    messages: dict[int, Message] = {}
    overruns: list[Overrun] = []
    for pk, body, headers in _with_bodies(Event.objects.all(), event_ids, EVENT_BODY, "delivery__headers"):
        if len(overruns) >= MOST_OVERRUNS:
            messages[pk] = _failed(overruns[-1])
            continue
        try:
            messages[pk] = guarded(open_part, provider, source.name, dialect, headers, bytes(body))
        except ProviderFault as fault:
            messages[pk] = _failed(fault)
            overruns += [Overrun(fault)]
        if error := messages[pk].error:
            log.error("The provider's code raised on an event", exc_info=error, extra={"event": pk})
    return messages


def _failed(fault: ProviderFault) -> Message:
    return Message("", None, Facts(problem="payment"), fault)


def _with_bodies(rows: QuerySet[Any], ids: Sequence[int], body: Any, *fields: str) -> Iterator[Any]:
    rows = rows.order_by("id")
    sizes = dict(rows.filter(id__any=ids).values_list("id", Length(body)))
    groups: dict[int, list[int]] = {}
    for pk, total in zip(sizes, accumulate(sizes.values()), strict=True):
        groups.setdefault(total // BATCH_BYTES, []).append(pk)
    for group in groups.values():
        yield from rows.filter(id__any=group).values_list("id", body, *fields)
