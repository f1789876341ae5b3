"""Runs every eraser over some payments, or over deliveries that are in none. The caller is the source's one writer."""

from collections.abc import Callable, Collection, Sequence

from django.db.models import Q

from ingest.actions.erasers import bodies, deferring, facts, notes, runs
from ingest.actions.erasers.counts import Batch, Erased
from ingest.models import bulk
from ingest.models.deliveries import Delivery
from ingest.models.events import AnyReading, Event
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.duplicates import Duplicate
from ingest.rules.messages import Message
from ingest.rules.persons import Person
from ingest.rules.recognition import Said


def erase_payments(batch: Batch, row_ids: Collection[int]) -> set[int]:
    """Returns those that must wait."""
    deferred = deferring.deferred(row_ids)
    free = set(row_ids) - deferred
    erase_events(batch, list(deferring.events_of(free)), free)
    return deferred


def erase_loose(batch: Batch, delivery_ids: Collection[int], goes: Callable[[Said], bool]) -> set[int]:
    """Refusals, doubtful duplicates, and events that joined no payment. Returns the deliveries that must wait."""
    held, deferred, rows = deferring.held_people(), set(), []
    readings = AnyReading.objects.filter(delivery_id__any=delivery_ids)
    read_as = {(row[0], row[1]): row[2:] for row in readings.values_list("delivery", "position", "event", "duplicate")}
    event_ids = set()
    for body in bodies.locked(batch.source, delivery_ids):
        pk, chosen = body.delivery.pk, list(map(goes, body.said))
        if _must_wait(body, chosen, held):
            deferred.add(pk)
            continue
        rows.append(bodies.erase(batch, body, chosen))
        for position, is_gone in enumerate(chosen):
            event_id, duplicate = read_as.get((pk, position), (None, None))
            event_ids |= {event_id} if is_gone and event_id and duplicate != Duplicate.OTHER_CONTENT else set()
    bulk.update(Delivery, rows)
    erase_events(batch, list(Event.objects.filter(id__any=event_ids, payment=None)))
    return deferred


def any_loose_is_free(delivery_ids: Collection[int], goes: Callable[[Said], bool]) -> bool:
    """Whether `erase_loose` would no longer defer one of these. One that has expired needs no waiting for either."""
    deliveries = Delivery.objects.filter(id__any=delivery_ids).select_related("source")
    found, held = [bodies.Body(one.source, one) for one in deliveries], deferring.held_people()
    return len(found) < len(delivery_ids) or not all(_must_wait(one, list(map(goes, one.said)), held) for one in found)


def _must_wait(body: bodies.Body, goes: Sequence[bool], held: Person | None) -> bool:
    """A refusal may be the very event that ends a dispute."""
    going = [said for said, is_gone in zip(body.said, goes, strict=True) if is_gone]
    texts = [said.text for said in going] or [bytes(body.delivery.body).decode(errors="replace")]
    if not body.source.rules.installed or (held and any(map(held.is_identified_in, texts))):
        return True
    return bool(deferring.deferred(deferring.rows_of(body.source, (key for one in going for key in one.facts.keys))))


def erase_events(
    batch: Batch, events: Sequence[Event], row_ids: Collection[int] = (), just_read: Collection[int] = ()
) -> None:
    if not events:
        return
    if not batch.source.has_erasures:
        Source.objects.filter(pk=batch.source.pk).update(has_erasures=True)
    new = [event for event in events if not event.erased_at]
    batch.counts[Erased.EVENTS] += len(new)
    batch.counts[Erased.PAYMENTS] += len({event.payment_id for event in new} & set(row_ids))
    batch.counts[Erased.KEPT_IDS] += facts.count_kept_ids(batch.person, new) if batch.person else 0
    row_ids = with_former_rows(batch.source, events, row_ids)
    batch.counts[Erased.RUNS] += runs.erase(runs.runs_of([event.pk for event in events], row_ids))
    notes.erase(batch, events, row_ids)
    changing = events if just_read else new
    _erase_deliveries(batch, changing, just_read)
    bodies.erase_parts(batch, changing)
    facts.erase(batch, changing, row_ids)


def with_former_rows(source: Source, events: Sequence[Event], row_ids: Collection[int]) -> set[int]:
    """Names and notes stay on a row that was merged into another, or that a rebuild left with no event."""
    ids = {*row_ids, *(event.request_id for event in events if event.request_id)}
    named = deferring.rows_of(source, (key for event in events if not event.payment_id for key in event.facts.keys))
    former = Q(merged_into_id__any=ids) | Q(id__any=named, is_current=False, merged_into=None)
    return ids | set(Payment.with_merged.filter(former).values_list("id", flat=True))


def _erase_deliveries(batch: Batch, events: Sequence[Event], just_read: Collection[int]) -> None:
    """Every delivery of these events. Of an event that was erased before, only those that have just been read."""
    by_id, places = {event.pk: event for event in events}, dict[int, dict[int, tuple[Event, str | None]]]()
    for pk, position, event_id, duplicate in AnyReading.objects.filter(event_id__any=by_id).values_list(
        "delivery", "position", "event", "duplicate"
    ):
        if pk in just_read or not by_id[event_id].erased_at:
            places.setdefault(pk, {})[position] = by_id[event_id], duplicate
    fingerprints = {str(event.fingerprint) for event in events}
    keys = {key for event in events for key in event.facts.keys}

    def goes(message: Message, event: Event | None, duplicate: str | None) -> bool:
        """A delivery that only shares its Event-Id with an erased event may be another person's."""
        if message.fingerprint in fingerprints or not keys.isdisjoint(message.facts.keys):
            return True
        return event is not None and (duplicate != Duplicate.OTHER_CONTENT or not message.facts.keys)

    rows = []
    for body in bodies.locked(batch.source, places):
        read_as = places[body.delivery.pk]
        chosen = [goes(one, *read_as.get(position, (None, None))) for position, one in enumerate(body.messages)]
        if any(chosen) or not chosen:
            rows.append(bodies.erase(batch, body, chosen))
    bulk.update(Delivery, rows)
