"""Has a source's provider read stored bytes. Bodies are fetched a few megabytes at a time, and none is kept."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Length

from ingest.models.deliveries import Delivery, Obstacle
from ingest.models.events import Event
from ingest.models.sources import Source
from ingest.rules import looked_up
from ingest.rules.by_hand import Entered
from ingest.rules.content import digest
from ingest.rules.facts import Facts
from ingest.rules.messages import Message, open_body, open_part
from ingest.rules.origins import Origin
from ingest.rules.providers.isolation import CannotStart, Overrun, ProviderFault, guarded

BATCH_BYTES = 8 * 2**20
MOST_OVERRUNS = 3  # When reading events again. Each costs seconds, so the rest of the batch is then not tried.
EVENT_BODY = Coalesce("part", "delivery__body")

log = logging.getLogger(__name__)


class Sealed(NamedTuple):
    """A delivery that has yet to be opened."""

    id: int
    body: bytes
    received_at: datetime
    secret_id: int | None
    headers: Mapping[str, str]
    origin: str
    quiet: bool | None
    original: Mapping[str, Any] | None = None  # If it is erased.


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
    return open_bodies(source, _with_bodies(Delivery.objects.all(), ids, F("body"), *Sealed._fields[2:]))


def open_bodies(source: Source, rows: Iterable[Sealed]) -> Iterator[Contents]:
    """They need not be stored yet."""
    provider, dialect = source.rules, source.dialect
    for pk, body, received_at, secret_id, headers, origin, quiet, original in rows:
        messages: list[Message] | None
        try:
            if origin == Origin.HAND:
                messages = [_by_hand(source, bytes(body))]
            else:
                opener = looked_up.open_row if origin == Origin.LOOKUP else open_body
                messages = guarded(opener, provider, source.name, dialect, headers, bytes(body))
            obstacle = Obstacle.TOO_MANY if messages is None else None
            error = next((message.error for message in messages or () if message.error), None)
        except CannotStart:
            raise
        except ProviderFault as fault:
            messages, error = None, fault
            obstacle = Obstacle.OVERRAN if isinstance(fault, Overrun) else Obstacle.RAISED
        if error:
            log.error("The provider's code raised on a delivery", exc_info=error, extra={"delivery": pk})
        messages = as_first_read([_from(one, origin, quiet) for one in messages or ()], original)
        yield Contents(pk, received_at, secret_id, messages, obstacle)


def reopen(source: Source, event_ids: Sequence[int]) -> dict[int, Message]:
    """Read each event's own bytes again, with `source` as it is in memory. No body is split a second time."""
    provider, dialect = source.rules, source.dialect
    messages: dict[int, Message] = {}
    overruns: list[Overrun] = []
    fields = ("delivery__headers", "delivery__origin", "delivery__quiet", Length("part"))
    for pk, body, headers, origin, quiet, has_part in _with_bodies(Event.objects.all(), event_ids, EVENT_BODY, *fields):
        if origin == Origin.HAND:
            messages[pk] = _by_hand(source, bytes(body))
            continue
        if len(overruns) >= MOST_OVERRUNS:
            messages[pk] = _failed(overruns[-1])
            continue
        opener = open_part if origin != Origin.LOOKUP else looked_up.reopen_part if has_part else looked_up.reopen_row
        try:
            messages[pk] = _from(guarded(opener, provider, source.name, dialect, headers, bytes(body)), origin, quiet)
        except ProviderFault as fault:
            messages[pk] = _failed(fault)
            overruns += [Overrun(fault)]
        if error := messages[pk].error:
            log.error("The provider's code raised on an event", exc_info=error, extra={"event": pk})
    return messages


def messages_in(
    source: Source, origin: str, headers: Mapping[str, str], body: bytes, is_part: bool = False
) -> list[Message]:
    """For bytes that are only being tried. There are none if the provider's code fails, and nothing is logged."""
    openers = (looked_up.open_row, looked_up.reopen_part) if origin == Origin.LOOKUP else (open_body, open_part)
    opener: Callable[..., Any] = openers[is_part]
    try:
        found = guarded(opener, source.rules, source.name, source.dialect, headers, body)
    except CannotStart:
        raise
    except ProviderFault:
        return []
    return [found] if is_part else found or []


def as_first_read(messages: list[Message], original: Mapping[str, Any] | None) -> list[Message]:
    """An erased body's events keep the fingerprints and ids that their replays have."""
    if not original or len(original["events"]) != len(messages):
        return messages
    firsts = zip(messages, original["events"], strict=True)
    return [replace(one, fingerprint=fingerprint, event_id=event_id) for one, (fingerprint, event_id) in firsts]


def _from(message: Message, origin: str, quiet: bool | None) -> Message:
    """The facts were made for this message a moment ago, so they are marked in place, which spares a slow copy."""
    message.facts.origin, message.facts.quiet = origin, bool(quiet)
    return message


def _by_hand(source: Source, body: bytes) -> Message:
    return Message(digest(source.name, Origin.HAND, body), None, Entered.of(body).facts)


def _failed(fault: ProviderFault) -> Message:
    return Message("", None, Facts(problem="payment"), fault)


def _with_bodies(rows: QuerySet[Any], ids: Sequence[int], body: Any, *fields: Any) -> Iterator[Any]:
    rows = rows.order_by("id")
    sizes = dict(rows.filter(id__any=ids).values_list("id", Length(body)))
    groups: dict[int, list[int]] = {}
    for pk, total in zip(sizes, accumulate(sizes.values()), strict=True):
        groups.setdefault(total // BATCH_BYTES, []).append(pk)
    for group in groups.values():
        yield from rows.filter(id__any=group).values_list("id", body, *fields)
