"""Makes a webhook the delivery of the imported event that it repeats.

As a mere duplicate it would never reach a handler. As a second event it would double a return that has no id.
"""

from dataclasses import replace
from datetime import datetime

from ingest.actions import projection
from ingest.actions.opening import Opened
from ingest.actions.runs import create_runs
from ingest.models import bulk
from ingest.models.events import Event, FurtherReading, Reading
from ingest.models.sources import Source
from ingest.rules.batch import PlacedEvent
from ingest.rules.duplicates import Duplicate
from ingest.rules.origins import Origin


def adopt(source: Source, webhooks: dict[int, Opened], now: datetime) -> None:
    """`webhooks` is by the imported event's id. Call it as the source's writer, before their readings are stored."""
    for model in (Reading, FurtherReading):
        model.objects.filter(event_id__any=webhooks, duplicate=None).update(duplicate=Duplicate.PLAIN)
    events = list(Event.objects.filter(id__any=webhooks).order_by("id"))
    placed = projection.project(source, [_as_told(event, webhooks[event.pk]) for event in events], Origin.WEBHOOK, now)
    rows = []
    for event, entry in zip(events, placed, strict=True):
        delivery_id, _position, _received_at, message = webhooks[event.pk]
        own = {
            "id": event.pk,
            "delivery_id": delivery_id,
            "provider_event_id": event.provider_event_id or message.event_id,
            "part": message.part and f"\\x{message.part.hex()}",
        }
        rows.append(own | Event.columns(source, entry.facts) | Event.placement(entry))
    bulk.update(Event, rows)
    create_runs(source, [(entry.id, entry.facts.type) for entry in placed if entry.facts.type], now)


def _as_told(event: Event, webhook: Opened) -> PlacedEvent:
    """The bodies say the same, but only the webhook's headers may give the type."""
    if event.facts.effect:
        return replace(event.entry, facts=replace(event.facts, origin=Origin.WEBHOOK, quiet=False))
    return replace(event.entry, facts=webhook.message.facts, needs_key=not event.movement_key)
