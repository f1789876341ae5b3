"""Deliveries' bodies and headers, and the parts that events keep of them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from ingest.actions.erasers.counts import Batch, Erased
from ingest.actions.opening import as_first_read, messages_in
from ingest.models import bulk
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.sources import Source
from ingest.rules import content
from ingest.rules.blanking import Blanker, Headers, Part
from ingest.rules.facts import Facts
from ingest.rules.messages import Message
from ingest.rules.origins import Origin
from ingest.rules.recognition import Said

BODIES_AT_ONCE = 50


@dataclass
class Body:
    """A delivery, with what its provider reads in it now."""

    source: Source
    delivery: Delivery

    @cached_property
    def messages(self) -> list[Message]:
        found = messages_in(self.source, self.delivery.origin, self.delivery.headers, bytes(self.delivery.body))
        return as_first_read(found, self.delivery.original)

    @cached_property
    def said(self) -> list[Said]:
        dialect, body = self.source.dialect, bytes(self.delivery.body)
        return [Said(one.facts, _parsed(one.part or body), dialect) for one in self.messages]


def locked(source: Source, ids: Collection[int]) -> Iterator[Body]:
    """The locks keep recovery and expiry off them."""
    ordered = sorted(ids)
    for start in range(0, len(ordered), BODIES_AT_ONCE):
        rows = Delivery.objects.filter(id__any=ordered[start : start + BODIES_AT_ONCE]).order_by("id")
        yield from (Body(source, delivery) for delivery in rows.select_for_update(no_key=True))


def erase(batch: Batch, body: Body, goes: Sequence[bool]) -> dict[str, object]:
    """`goes` says of each of its events whether it is erased. Returns the delivery's new columns."""
    delivery = body.delivery

    def read(headers: Headers, new: bytes) -> list[Facts]:
        return [message.facts for message in messages_in(batch.source, delivery.origin, headers, new)]

    parts = [
        Part(said.payload, message.facts, message.event_id, is_gone)
        for message, said, is_gone in zip(body.messages, body.said, goes, strict=True)
    ]
    headers, new = delivery.headers, bytes(delivery.body)
    if delivery.origin != Origin.HAND:  # Recibo wrote that body, and put nothing personal in it.
        blanked, new = _blanker(batch).blank(headers, new, parts, read)
        headers = headers if delivery.origin == Origin.LOOKUP else blanked  # A look-up's are Recibo's own too.
    if not delivery.erased_at:
        batch.counts[Erased.REFUSALS if delivery.refused else Erased.DELIVERIES] += 1
    original = delivery.original or {
        "sha256": sha256(delivery.body).hexdigest(),
        "events": [[message.fingerprint, message.event_id] for message in body.messages],
    }
    return {"id": delivery.pk, "headers": headers, "body": _bytea(new), "erased_at": batch.now, "original": original}


def erase_parts(batch: Batch, events: Sequence[Event]) -> None:
    """After their deliveries, since a rebuild reads a part with its delivery's headers."""
    split = [event for event in events if event.part is not None]
    heads = Delivery.objects.filter(id__any={event.delivery_id for event in split}).only("headers", "origin").in_bulk()
    rows = []
    for event in split:
        read, part = _part_reader(batch.source, heads[event.delivery_id]), bytes(event.part or b"")
        _headers, new = _blanker(batch).blank({}, part, [Part(_parsed(part), read({}, part)[0], None, True)], read)
        rows.append({"id": event.pk, "part": _bytea(new)})
    bulk.update(Event, rows)


def _part_reader(source: Source, delivery: Delivery) -> Callable[[Headers, bytes], list[Facts]]:
    return lambda _headers, part: (
        [message.facts for message in messages_in(source, delivery.origin, delivery.headers, part, is_part=True)]
        or [Facts()]
    )


def _blanker(batch: Batch) -> Blanker:
    return Blanker(batch.source.dialect, batch.source.rules.personal, batch.person)


def _parsed(body: bytes) -> object:
    try:
        return content.parse(body)
    except ValueError:
        return body.replace(b"\0", b"").decode(errors="replace")


def _bytea(body: bytes) -> str:
    return f"\\x{body.hex()}"
