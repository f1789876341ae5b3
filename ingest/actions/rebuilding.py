"""Reads a source's events from their bytes again, a batch at a time, while deliveries keep arriving."""

from datetime import datetime

from django.db.models import Count, Max

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.inbox import BATCH, fresh_key, open_deliveries
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.events import Event, Rebuild
from ingest.models.sources import Source


def start(actor: Actor, source: Source) -> Rebuild:
    """A rebuild that is under way starts again, since the way of reading may have changed."""
    with projection.writing(source):
        extent = source.events.aggregate(total=Count("id"), last_event_id=Max("id", default=0))
        rebuild, _ = Rebuild.objects.update_or_create(
            source=source, finished_at=None, defaults={**extent, "done": 0, "after_event_id": 0}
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
        rebuild.refresh_from_db(fields=["total", "done", "after_event_id", "last_event_id", "finished_at"])
        if rebuild.finished_at:
            return False
        left = rebuild.source.events.filter(id__gt=rebuild.after_event_id, id__lte=rebuild.last_event_id)
        if events := list(left.order_by("id")[:batch]):
            _reread(rebuild.source, events)
            rebuild.done += len(events)
            rebuild.after_event_id = events[-1].id
        if len(events) < batch:
            rebuild.finished_at = now
        rebuild.save()
    return not rebuild.finished_at


def _reread(source: Source, events: list[Event]) -> None:
    messages = {opened.id: opened.message for opened in open_deliveries(source, [e.delivery_id for e in events])}
    members = []
    for event in events:
        message, key = messages[event.delivery_id], event.entry.movement_key
        # A key is given once. An event that is only now readable as a payment's has yet to be given one.
        fresh = None if event.payment_id or key else fresh_key(message)
        members.append(
            projection.Member(
                event.id, message.facts, event.received_at, key, event.payment_id, event.request_id, fresh
            )
        )
    projection.project(source, members)
    changed = []
    for event, member in zip(events, members, strict=True):
        row = {**Event.columns(source, member.facts), **member.placement}
        event.movement_key = event.entry.movement_key
        if any(getattr(event, column) != value for column, value in row.items()):
            changed.append({"id": event.id, **row})
    bulk.update(Event, changed)
