"""Reads a source's events from their bytes again, a batch at a time, while deliveries keep arriving."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import takewhile

from django.db.models import Count, Max

from ingest.actions import audit, pacing, projection
from ingest.actions.audit import Actor
from ingest.actions.erasers.following import follow
from ingest.actions.inbox import BATCH, read_again
from ingest.actions.opening import reopen
from ingest.actions.projection.isolating import isolated
from ingest.actions.runs import handlers_wanting
from ingest.models import bulk
from ingest.models.events import Event, Rebuild
from ingest.models.runs import Handler
from ingest.models.sources import Source
from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import ChangeType, Origin
from ingest.rules.messages import Message
from ingest.rules.money import ZERO

PREVIEW_BATCH = 5000


@dataclass
class Preview:
    events: int
    tried: int = 0
    types: Counter[str] = field(default_factory=Counter)  # How many changes of each.
    run_types: set[str] = field(default_factory=set)  # Of those that get runs, which imported history does not.
    net: dict[str, Decimal] = field(default_factory=dict)  # Their sum, by currency.

    @property
    def corrections(self) -> int:
        return self.types[ChangeType.CORRECTED]

    @property
    def others(self) -> int:
        return self.types.total() - self.corrections

    @property
    def handlers(self) -> list[Handler]:
        return handlers_wanting(self.run_types)


def start(actor: Actor, source: Source) -> Rebuild:
    """A rebuild that is under way starts again, since the way of reading may have changed."""
    with projection.writing(source):
        extent = source.events.aggregate(total=Count("id"), last_event_id=Max("id", default=0))
        rebuild, _ = Rebuild.objects.update_or_create(
            source=source, finished_at=None, defaults={**extent, "done": 0, "skipped": 0, "after_event_id": 0}
        )
        audit.record(actor, "source.rebuild", source, events=rebuild.total)
        read_again(source)  # Which also wakes the worker.
    return rebuild


def step(rebuild: Rebuild, now: datetime, batch: int = BATCH) -> bool:
    """Do the next batch, whoever did the last. Returns whether more is left."""
    with pacing.sized(rebuild.source_id, batch) as size, projection.writing(rebuild.source):
        rebuild.refresh_from_db(fields=["total", "done", "skipped", "after_event_id", "last_event_id", "finished_at"])
        if rebuild.finished_at:
            return False
        left = rebuild.source.events.filter(id__gt=rebuild.after_event_id, id__lte=rebuild.last_event_id)
        if events := list(left.order_by("id")[:size]):
            read = {event.pk: event for event in _with_siblings(events)}
            # A long payment's further events are read with these, and need no batches of their own.
            following = left.filter(id__gt=events[-1].pk).order_by("id").values_list("id", flat=True)
            if len(read) > 2 * size:
                events += [read[pk] for pk in takewhile(read.__contains__, following[: len(read)])]
            rebuild.skipped += len(_reread(rebuild.source, list(read.values()), now) & {*events})
            rebuild.done += len(events)
            rebuild.after_event_id = events[-1].id
        if len(events) < size:
            rebuild.finished_at = now
        rebuild.save()
    return not rebuild.finished_at


def preview(source: Source, most: int | None = None) -> Preview:
    """What a rebuild would post, with `source` as it is in memory. `most` limits it to the latest events."""
    result, events, done = Preview(source.events.count()), source.events.order_by("-id"), set[int]()
    while (most is None or not result.tried) and (latest := list(events[: most or PREVIEW_BATCH])):
        events = events.filter(id__lt=latest[-1].pk)
        some = _with_siblings([event for event in latest if event.pk not in done])
        done = {pk for pk in (*done, *(event.pk for event in some)) if pk < latest[-1].pk}
        messages = _messages(source, some)
        result.tried += len(some)
        arrivals = [_as_read(event, messages[event.pk]) for event in some if not messages[event.pk].error]
        for posting, is_quiet in projection.preview(source, arrivals):
            if not is_quiet:
                result.run_types.add(posting.type)
            result.types[posting.type] += 1
            if posting.movement:
                result.net[posting.place.currency] = result.net.get(posting.place.currency, ZERO) + posting.figures.net
    return result


def _with_siblings(events: list[Event]) -> list[Event]:
    """Add the other events of these events' payments. A payment read half in the new way could falsely conflict."""
    siblings = Event.objects.filter(payment_id__any={event.payment_id for event in events} - {None})
    return sorted([*events, *siblings.exclude(id__any=[event.pk for event in events])], key=lambda event: event.pk)


def _messages(source: Source, events: Sequence[Event]) -> dict[int, Message]:
    return reopen(source, [event.pk for event in events])


def _reread(source: Source, events: list[Event], now: datetime) -> set[Event]:
    """Returns the events that raised. They stay as they were, so a bug of ours takes no money off the books."""
    messages = _messages(source, events)
    skipped = {event for event in events if messages[event.pk].error}

    def write(some: Sequence[Event]) -> None:
        if len(some) < len(readable):  # After a failure, the half written before this one may have moved its events.
            some = list(Event.objects.filter(id__any=[event.pk for event in some]).order_by("id"))
        arrivals = [_as_read(event, messages[event.pk]) for event in some]
        changed = [
            {"id": event.pk, **Event.columns(source, placed.facts), **Event.placement(placed)}
            for event, placed in zip(some, projection.project(source, arrivals, Origin.REBUILD, now), strict=True)
            if replace(placed, needs_key=False) != event.entry or event.known != Event.is_known(source, event.facts)
        ]
        bulk.update(Event, changed)
        follow(source, (), [row["id"] for row in changed], now)  # An event may have joined an erased payment.

    if readable := [event for event in events if event not in skipped]:
        isolated(readable, write, skipped.add)
    return skipped


def _as_read(event: Event, message: Message) -> PlacedEvent:
    """The event with its new facts. It keeps its movement key, and needs one only if it was in no payment."""
    return replace(event.entry, facts=message.facts, needs_key=not (event.payment_id or event.movement_key))
