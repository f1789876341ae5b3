"""Keeps each payment equal to the fold of its events, and the journal equal to the payments."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from django.db import transaction

from ingest.actions.projection import expecting, joining, posting
from ingest.actions.projection.loading import Loader
from ingest.actions.projection.storing import store
from ingest.models import bulk
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.attribution import attribute
from ingest.rules.batch import PaymentBatch, PlacedEvent
from ingest.rules.changes import Origin, Posting
from ingest.rules.planning import Plan, plan


@contextmanager
def writing(source: Source) -> Iterator[None]:
    """A transaction as the source's one writer, with `source` as it is now. Receiving does not wait for it."""
    with transaction.atomic():
        source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
        yield


def project(
    source: Source, arrivals: Sequence[PlacedEvent], origin: Origin, now: datetime, payment_ids: Collection[int] = ()
) -> list[PlacedEvent]:
    """Load, plan and write. Returns the arrivals in their places, for the caller to store."""
    batch, planned = _planned(source, arrivals, payment_ids, partial(bulk.next_ids, Payment))
    changes = posting.draft(source, batch, planned)
    store(source, batch, planned)
    joining.store(source, [planned.events[pk] for pk in batch.arrivals.keys() - {event.id for event in arrivals}])
    posting.post(source, changes, attribute(batch, planned, [one for one, _payment in changes], origin), now)
    expecting.follow(source, batch, planned, now)
    return [planned.events[event.id] for event in arrivals]


def refold(source: Source, payment_ids: Collection[int], now: datetime) -> None:
    """After an outcome was recorded by hand."""
    project(source, (), Origin.HAND, now, payment_ids)


def preview(source: Source, arrivals: Sequence[PlacedEvent]) -> list[tuple[Posting, bool]]:
    """The changes that a rebuild would post, each with whether it would get no runs. Nothing is written."""
    batch, planned = _planned(source, arrivals, (), lambda count: list(range(-count, 0)))
    postings = [one for one, _payment in posting.draft(source, batch, planned)]
    origins = attribute(batch, planned, postings, Origin.REBUILD)
    return [(one, origins[one.key].quiet) for one in postings]


def _planned(
    source: Source, arrivals: Sequence[PlacedEvent], payment_ids: Collection[int], new_ids: Callable[[int], list[int]]
) -> tuple[PaymentBatch, Plan]:
    batch = Loader(source, arrivals, payment_ids).batch
    planned = plan(batch, new_ids)
    if joined := joining.joined(source, batch, planned):
        batch = Loader(source, list((batch.arrivals | {one.id: one for one in joined}).values()), payment_ids).batch
        planned = plan(batch, new_ids)
    return batch, planned
