"""Reads verified deliveries into events. Clearing the mark, the event and its runs are one transaction."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Greatest
from django.utils.translation import gettext as _

from ingest.actions import audit, pacing, projection
from ingest.actions.adopting import adopt
from ingest.actions.audit import Actor
from ingest.actions.erasers import following
from ingest.actions.errors import ActionError
from ingest.actions.opening import BATCH_BYTES, Contents, Opened, open_deliveries
from ingest.actions.projection import isolating
from ingest.actions.runs import create_runs
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.deliveries import Delivery, Obstacle, SetAside, Tally, Unread
from ingest.models.events import DOUBTFUL, AnyReading, Event, FurtherReading, Reading
from ingest.models.sources import Secret, Source
from ingest.providers import Provider
from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import Origin
from ingest.rules.duplicates import Seen
from ingest.rules.messages import Message
from ingest.rules.signatures import Verdict

BATCH = 500

log = logging.getLogger(__name__)


def read_unread(now: datetime, batch: int = BATCH, isolated: bool | None = None) -> int:
    """Read one batch of each source, and return how many deliveries that was.

    `isolated` keeps to the sources of plug-ins, or to the others. A source whose provider is not installed waits.
    One whose last batch was slow lets the others go first.
    """
    waiting = Source.objects.filter(Exists(Unread.objects.filter(source=OuterRef("pk"))))
    sources = list(waiting.order_by("?"))  # So that several workers seldom wait for the same one.
    count, resting = 0, {source for source in sources if pacing.is_resting(source.pk)}
    for source in sorted(sources, key=resting.__contains__):
        if count and source in resting:
            break
        try:
            if source.rules.installed and isolated in (None, source.rules.isolated):
                with pacing.sized(source.pk, batch) as size:
                    count += _read(source, now, size)
        except (OperationalError, InterfaceError, InternalError):
            raise
        except Exception:
            log.exception("The deliveries of source %s wait", source.name)
    return count


def read_waiting(source: Source, now: datetime) -> None:
    """Read one batch of this source."""
    if Unread.objects.filter(source=source).exists():
        _read(source, now, BATCH)


def promote(actor: Actor, delivery_id: int, reason: str, now: datetime, position: int = 0) -> Event:
    """Turn a doubtful duplicate into an event. Its own retries become plain duplicates of that event."""
    if not reason.strip():
        raise ActionError(_("Give a reason."))
    delivery = Delivery.objects.get(pk=delivery_id)
    with projection.writing(delivery.source):
        doubtful = AnyReading.objects.filter(DOUBTFUL)
        if not (reading := doubtful.filter(delivery=delivery, position=position).first()):
            raise ActionError(_("This delivery is not a doubtful duplicate, or is no longer one."))
        places = set(doubtful.filter(event=reading.event_id).values_list("delivery", "position"))
        contents = open_deliveries(delivery.source, [pk for pk, _position in places])
        opened = [one for each in contents for one in each.events if one[:2] in places]
        opened.sort(key=lambda one: one[:2] != (delivery_id, position))
        if not opened or opened[0][:2] != (delivery_id, position):
            raise ActionError(_("The provider's code cannot read this delivery now."))
        _store(delivery.source, opened, now, promoted=reading)
        event = delivery.readings.get(position=position).event
        audit.record(actor, "delivery.promote", delivery, reason=reason, event=event.pk)
    return event


def read_again(source: Source, delivery_id: int | None = None) -> int:
    """Mark what was set aside as unread: all of the source's, or one. Returns how many."""
    with projection.writing(source):
        rows = SetAside.objects.filter(source=source, retrying=False)
        rows = rows.filter(pk=delivery_id) if delivery_id else rows
        bulk.insert(Unread, list(rows.values("delivery_id", "source_id")), "DO NOTHING")
        wake()
        return rows.update(retrying=True)


def store_events(source: Source, deliveries: Sequence[Contents], now: datetime) -> None:
    """Call it as the source's writer."""

    def with_problem(one: Opened) -> None:
        facts = replace(one.message.facts, effect=None, problem="payment")
        _store(source, [one._replace(message=replace(one.message, facts=facts))], now)

    if opened := [one for delivery in deliveries for one in delivery.events]:
        isolating.isolated(opened, lambda some: _store(source, some, now), with_problem)


def _read(source: Source, now: datetime, batch: int) -> int:
    with projection.writing(source):
        ids = list(Unread.objects.filter(source=source).order_by("pk").values_list("pk", flat=True)[:batch])
        if deliveries := list(_a_batch(open_deliveries(source, ids), batch)):
            store_events(source, deliveries, now)
            retried = _set_aside(source, deliveries)
            _count(source, [delivery for delivery in deliveries if delivery.id not in retried])
            Unread.objects.filter(delivery_id__any=[pk for pk in ids if pk <= deliveries[-1].id]).delete()
    return len(deliveries)


def _a_batch(deliveries: Iterable[Contents], most: int) -> Iterator[Contents]:
    """It ends early at enough events, and after an overrun, so that the other sources have their turn."""
    events = size = 0
    for delivery in deliveries:
        yield delivery
        events += len(delivery.messages)
        size += sum(len(message.part) for message in delivery.messages if message.part)
        if events >= most or size >= BATCH_BYTES or delivery.obstacle == Obstacle.OVERRAN:
            return


def _set_aside(source: Source, deliveries: Sequence[Contents]) -> set[int]:
    """Mark those that were not read. Returns those that were marked before, and so are counted already."""
    if not source.rules.isolated and type(source.rules).split is Provider.split:  # It never sets any aside.
        return set()
    earlier = SetAside.objects.filter(delivery_id__any=[delivery.id for delivery in deliveries])
    if retried := set(earlier.values_list("pk", flat=True)):
        earlier.delete()
    unread = [delivery for delivery in deliveries if delivery.obstacle]
    bulk.insert(SetAside, [{"delivery_id": one.id, "source_id": source.pk, "obstacle": one.obstacle} for one in unread])
    return retried


def _store(source: Source, opened: Sequence[Opened], now: datetime, promoted: AnyReading | None = None) -> None:
    seen = seen_of(source, [one.message for one in opened])
    event_ids = iter(bulk.next_ids(Event, len(opened)))
    chosen = promoted and (promoted.delivery_id, promoted.position, promoted.duplicate)
    new: dict[int, Opened] = {}
    first, further, adopted = list[dict[str, Any]](), list[dict[str, Any]](), dict[int, Opened]()
    for one in opened:
        event_id, duplicate = seen.find(one.message) or (0, None)
        if not duplicate or chosen == (one.id, one.position, duplicate):
            event_id, duplicate = next(event_ids), None
            seen.add(event_id, one.message.fingerprint, one.message.event_id)
            new[event_id] = one
        elif seen.adopts(one.message, event_id, duplicate):
            adopted[event_id], duplicate = one, None
        reading = {"delivery_id": one.id, "event_id": event_id, "duplicate": duplicate}
        if one.position:
            further.append(reading | {"position": one.position})
        else:
            first.append(reading)
    if adopted:
        adopt(source, adopted, now)
    (bulk.upsert if promoted else bulk.insert)(Reading, first)
    again = "(delivery_id, position) DO UPDATE SET event_id = excluded.event_id, duplicate = excluded.duplicate"
    bulk.insert(FurtherReading, further, again)
    arrivals = [PlacedEvent(pk, one.message.facts, one.received_at, needs_key=True) for pk, one in new.items()]
    events = [
        {
            "id": event.id,
            "source_id": source.id,
            "delivery_id": delivery.id,
            "received_at": delivery.received_at,
            "fingerprint": delivery.message.fingerprint,
            "provider_event_id": delivery.message.event_id,
            "part": delivery.message.part and f"\\x{delivery.message.part.hex()}",
            **Event.columns(source, event.facts),
            **Event.placement(event),
        }
        for delivery, event in zip(new.values(), projection.project(source, arrivals, Origin.WEBHOOK, now), strict=True)
    ]
    bulk.insert(Event, events)
    webhooks = [event for event in arrivals if event.facts.origin == Origin.WEBHOOK]
    create_runs(source, [(event.id, event.facts.type) for event in webhooks if event.facts.type], now)
    following.follow(source, {one.id for one in opened}, {one["event_id"] for one in (*first, *further)}, now)
    following.rewind_retention(source, min((one.received_at for one in opened), default=now), now)


def seen_of(source: Source, messages: Sequence[Message]) -> Seen:
    same_content = Q(fingerprint__any={message.fingerprint for message in messages})  # A fingerprint names its source.
    same_id = Q(provider_event_id__any={message.event_id for message in messages} - {None})
    rows = Event.objects.filter(same_content | same_id).values_list(
        "id", "source", "fingerprint", "provider_event_id", "origin"
    )
    seen = Seen()
    for pk, source_id, fingerprint, event_id, origin in sorted(rows):
        if source_id == source.id:
            seen.add(pk, str(fingerprint), event_id)
            if origin == Origin.IMPORT:
                seen.imported[pk] = event_id
    return seen


def _count(source: Source, opened: Sequence[Contents]) -> None:
    hours = Counter(delivery.received_at.replace(minute=0, second=0, microsecond=0) for delivery in opened)
    bulk.insert(
        Tally,
        [{"source_id": source.id, "hour": h, "verdict": Verdict.VERIFIED, "deliveries": n} for h, n in hours.items()],
        "(hour, source_id, verdict) DO UPDATE SET deliveries = stored.deliveries + excluded.deliveries",
    )
    for secret_id in {delivery.secret_id for delivery in opened}:
        last = Value(max(delivery.received_at for delivery in opened if delivery.secret_id == secret_id))
        if secret_id:
            Secret.objects.filter(pk=secret_id).update(last_matched_at=Greatest("last_matched_at", last))
        elif type(source.rules).vouched is not Provider.vouched:
            Source.objects.filter(pk=source.pk).update(vouched_at=Greatest("vouched_at", last))
