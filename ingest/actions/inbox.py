"""Reads verified deliveries into events. Clearing the mark, the event and its runs are one transaction."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from django.db import InterfaceError, InternalError, OperationalError
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Greatest, Length
from django.utils.translation import gettext as _

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.projection.isolating import isolated
from ingest.actions.runs import create_runs
from ingest.models import bulk
from ingest.models.deliveries import Delivery, Tally, Unread
from ingest.models.events import DOUBTFUL, Event, Reading
from ingest.models.sources import Secret, Source
from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import Origin
from ingest.rules.duplicates import Message, Seen, open_message
from ingest.rules.signatures import Verdict

BATCH = 500
BATCH_BYTES = 8 * 2**20

log = logging.getLogger(__name__)


class Opened(NamedTuple):
    id: int
    received_at: datetime
    secret_id: int | None
    message: Message


def read_unread(now: datetime, batch: int = BATCH) -> bool:
    """Read one batch of each source. Returns whether any was read."""
    waiting = Source.objects.filter(Exists(Unread.objects.filter(source=OuterRef("pk"))))
    any_read = False
    for source in waiting.order_by("?"):  # So that several workers seldom wait for the same one.
        try:
            _read(source, now, batch)
            any_read = True
        except (OperationalError, InterfaceError, InternalError):
            raise
        except Exception:
            log.exception("The deliveries of source %s wait", source.name)
    return any_read


def promote(actor: Actor, delivery_id: int, reason: str, now: datetime) -> Event:
    """Turn a doubtful duplicate into an event. Its own retries become plain duplicates of that event."""
    if not reason.strip():
        raise ActionError(_("Give a reason."))
    delivery = Delivery.objects.get(pk=delivery_id)
    with projection.writing(delivery.source):
        doubtful = Reading.objects.filter(DOUBTFUL)
        if not (reading := doubtful.filter(delivery=delivery).first()):
            raise ActionError(_("This delivery is not a doubtful duplicate, or is no longer one."))
        others = doubtful.filter(event=reading.event_id).exclude(delivery=delivery).values_list("pk", flat=True)
        opened = [*open_deliveries(delivery.source, [delivery_id]), *open_deliveries(delivery.source, list(others))]
        _store(delivery.source, opened, now, promoted=reading)
        reading.refresh_from_db()
        audit.record(actor, "delivery.promote", delivery, reason=reason, event=reading.event_id)
    return reading.event


def open_deliveries(source: Source, ids: Sequence[int]) -> Iterator[Opened]:
    """Bodies are fetched a few megabytes at a time, and none is kept."""
    provider, dialect = source.rules, source.dialect
    deliveries = Delivery.objects.order_by("id")
    sizes = dict(deliveries.filter(id__any=ids).values_list("id", Length("body")))
    parts: dict[int, list[int]] = {}
    for pk, total in zip(sizes, accumulate(sizes.values()), strict=True):
        parts.setdefault(total // BATCH_BYTES, []).append(pk)
    for part in parts.values():
        rows = deliveries.filter(id__any=part).values_list("id", "received_at", "secret_id", "headers", "body")
        for pk, received_at, secret_id, headers, body in rows:
            message = open_message(source.name, provider, dialect, headers, bytes(body))
            if message.error:
                log.error("The provider's code raised on a delivery", exc_info=message.error, extra={"delivery": pk})
            yield Opened(pk, received_at, secret_id, message)


def _read(source: Source, now: datetime, batch: int) -> None:
    def set_aside(delivery: Opened) -> None:
        facts = replace(delivery.message.facts, effect=None, problem="payment")
        _store(source, [delivery._replace(message=replace(delivery.message, facts=facts))], now)

    with projection.writing(source):
        if ids := list(Unread.objects.filter(source=source).order_by("pk").values_list("pk", flat=True)[:batch]):
            opened = list(open_deliveries(source, ids))
            isolated(opened, lambda some: _store(source, some, now), set_aside)
            _count(source, opened)
            Unread.objects.filter(delivery_id__any=ids).delete()


def _store(source: Source, opened: Sequence[Opened], now: datetime, promoted: Reading | None = None) -> None:
    seen = _seen(source, [delivery.message for delivery in opened])
    event_ids = iter(bulk.next_ids(Event, len(opened)))
    new: dict[int, Opened] = {}
    readings = []
    for delivery in opened:
        message = delivery.message
        event_id, duplicate = seen.find(message) or (0, None)
        if not duplicate or (promoted and (promoted.pk, promoted.duplicate) == (delivery.id, duplicate)):
            event_id, duplicate = next(event_ids), None
            seen.add(event_id, message.fingerprint, message.event_id)
            new[event_id] = delivery
        readings.append({"delivery_id": delivery.id, "event_id": event_id, "duplicate": duplicate})
    (bulk.upsert if promoted else bulk.insert)(Reading, readings)
    arrivals = [PlacedEvent(pk, one.message.facts, one.received_at, needs_key=True) for pk, one in new.items()]
    events = [
        {
            "id": event.id,
            "source_id": source.id,
            "delivery_id": delivery.id,
            "received_at": delivery.received_at,
            "fingerprint": delivery.message.fingerprint,
            "provider_event_id": delivery.message.event_id,
            **Event.columns(source, event.facts),
            **Event.placement(event),
        }
        for delivery, event in zip(new.values(), projection.project(source, arrivals, Origin.WEBHOOK, now), strict=True)
    ]
    bulk.insert(Event, events)
    create_runs(source, [(event.id, event.facts.type) for event in arrivals if event.facts.type], now)


def _seen(source: Source, messages: Sequence[Message]) -> Seen:
    same_content = Q(fingerprint__any={message.fingerprint for message in messages})  # A fingerprint names its source.
    same_id = Q(provider_event_id__any={message.event_id for message in messages} - {None})
    rows = Event.objects.filter(same_content | same_id).values_list("id", "source", "fingerprint", "provider_event_id")
    seen = Seen()
    for pk, source_id, fingerprint, event_id in sorted(rows):
        if source_id == source.id:
            seen.add(pk, str(fingerprint), event_id)
    return seen


def _count(source: Source, opened: Sequence[Opened]) -> None:
    hours = Counter(delivery.received_at.replace(minute=0, second=0, microsecond=0) for delivery in opened)
    bulk.insert(
        Tally,
        [{"source_id": source.id, "hour": h, "verdict": Verdict.VERIFIED, "deliveries": n} for h, n in hours.items()],
        "(hour, source_id, verdict) DO UPDATE SET deliveries = stored.deliveries + excluded.deliveries",
    )
    for secret_id in {delivery.secret_id for delivery in opened if delivery.secret_id}:
        last = max(delivery.received_at for delivery in opened if delivery.secret_id == secret_id)
        Secret.objects.filter(pk=secret_id).update(last_matched_at=Greatest("last_matched_at", Value(last)))
