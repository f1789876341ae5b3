"""Reads a source's events from their bytes again, a batch at a time, while deliveries keep arriving."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models import Count, Max

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.inbox import BATCH, fresh_key, open_deliveries
from ingest.actions.projection.isolating import isolated
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.events import Event, Rebuild
from ingest.models.sources import Source
from ingest.rules.batch import PlacedEvent
from ingest.rules.duplicates import Message


def start(actor: Actor, source: Source) -> Rebuild:
    """A rebuild that is under way starts again, since the way of reading may have changed."""
    with projection.writing(source):
        extent = source.events.aggregate(total=Count("id"), last_event_id=Max("id", default=0))
        rebuild, _ = Rebuild.objects.update_or_create(
            source=source, finished_at=None, defaults={**extent, "done": 0, "skipped": 0, "after_event_id": 0}
        )
        audit.record(actor, "source.rebuild", source, events=rebuild.total)
        wake()
    return rebuild


def advance(now: datetime) -> bool:
    unfinished = Rebuild.objects.filter(finished_at=None).select_related("source")
    return sum(step(rebuild, now) for rebuild in unfinished) > 0


def step(rebuild: Rebuild, now: datetime, batch: int = BATCH) -> bool:
    """Do the next batch, whoever did the last. Returns whether more is left."""
    with projection.writing(rebuild.source):
        rebuild.refresh_from_db(fields=["total", "done", "skipped", "after_event_id", "last_event_id", "finished_at"])
        if rebuild.finished_at:
            return False
        left = rebuild.source.events.filter(id__gt=rebuild.after_event_id, id__lte=rebuild.last_event_id)
        if events := list(left.order_by("id")[:batch]):
            rebuild.skipped += _reread(rebuild.source, events)
            rebuild.done += len(events)
            rebuild.after_event_id = events[-1].id
        if len(events) < batch:
            rebuild.finished_at = now
        rebuild.save()
    return not rebuild.finished_at


def _reread(source: Source, events: list[Event]) -> int:
    """Returns how many raised. They stay as they were, so that a fault in our code takes no money off the books."""
    messages = {opened.id: opened.message for opened in open_deliveries(source, [e.delivery_id for e in events])}
    skipped = [event for event in events if messages[event.delivery_id].error]

    def write(some: Sequence[Event]) -> None:
        stored = Event.objects.filter(id__any=[event.pk for event in some]).order_by("id")
        # After a failure, the half written before this one may have moved these events.
        current = list(stored) if len(some) < len(readable) else some
        arrivals = [_as_read(event, messages[event.delivery_id]) for event in current]
        changed = [
            {"id": event.pk, **Event.columns(source, placed.facts), **Event.placement(placed)}
            for event, placed in zip(current, projection.project(source, arrivals), strict=True)
            if replace(placed, fresh_key=None) != event.entry or event.known != (event.type in source.rules.types)
        ]
        bulk.update(Event, changed)

    if readable := [event for event in events if event not in skipped]:
        isolated(readable, write, skipped.append)
    return len(skipped)


def _as_read(event: Event, message: Message) -> PlacedEvent:
    """A key is given once. An event that is only now readable as a payment's has yet to be given one."""
    fresh = None if event.payment_id or event.movement_key else fresh_key(message)
    return replace(event.entry, facts=message.facts, fresh_key=fresh)
