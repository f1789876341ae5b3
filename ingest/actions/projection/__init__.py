"""Keeps each payment equal to the fold of its events, and the journal equal to the payments."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.actions.projection import expecting, joining, namesakes, posting
from ingest.actions.projection.loading import Loader
from ingest.actions.projection.storing import store, store_abridgements
from ingest.models import bulk
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules import abridging, handling
from ingest.rules.attribution import attribute
from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import Origin, Posting
from ingest.rules.planning import Plan, plan


@contextmanager
def writing(source: Source) -> Iterator[None]:
    """A transaction as the source's one writer, with `source` as it is now. Receiving does not wait for it."""
    with transaction.atomic():
        source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
        if not source.rules.installed:  # Its rules decide what the events add up to.
            text = _("The provider %(provider)s of %(source)s is not installed. Install it, then try again.")
            raise ActionError(text % {"provider": source.provider, "source": source})
        yield


def project(
    source: Source, arrivals: Sequence[PlacedEvent], origin: Origin, now: datetime, payment_ids: Collection[int] = ()
) -> list[PlacedEvent]:
    """Load, plan and write. Returns the arrivals in their places, for the caller to store."""
    loader, planned, changes = _drafted(source, arrivals, payment_ids, partial(bulk.next_ids, Payment))
    batch, postings = loader.batch, [one for one, _payment in changes]
    store(source, batch, planned)
    store_abridgements(loader.long_ids, abridging.abridge(batch, planned, postings, ZoneInfo(source.time_zone)))
    joining.store(source, [planned.events[pk] for pk in batch.arrivals.keys() - {event.id for event in arrivals}])
    posting.post(source, changes, attribute(batch, planned, postings, origin), now)
    expecting.follow(source, batch, planned, now)
    return [planned.events[event.id] for event in arrivals]


def refold(source: Source, payment_ids: Collection[int], now: datetime) -> None:
    """After an outcome was recorded by hand."""
    project(source, (), Origin.HAND, now, payment_ids)


def preview(source: Source, arrivals: Sequence[PlacedEvent]) -> list[tuple[Posting, bool]]:
    """The changes that a rebuild would post, each with whether it would get no runs. Nothing is written."""
    loader, planned, changes = _drafted(source, arrivals, (), lambda count: list(range(-count, 0)))
    postings = [one for one, _payment in changes]
    origins = attribute(loader.batch, planned, postings, Origin.REBUILD)
    return [(one, origins[one.key].quiet) for one in postings]


def _drafted(
    source: Source, arrivals: Sequence[PlacedEvent], payment_ids: Collection[int], new_ids: Callable[[int], list[int]]
) -> tuple[Loader, Plan, list[tuple[Posting, handling.Payment]]]:
    """Long payments are tried as abridged first, if all that the batch brings is new events."""
    abridged = not payment_ids and all(event.needs_key and not event.row_id for event in arrivals)
    is_joined = False
    while True:
        loader = Loader(source, arrivals, payment_ids, abridged)
        batch = loader.batch
        planned = plan(batch, new_ids, partial(namesakes.find, source, loader.row_ids))
        if not is_joined and (joined := joining.joined(source, batch, planned)):
            arrivals, is_joined = list((batch.arrivals | {one.id: one for one in joined}).values()), True
        else:
            changes = posting.draft(source, batch, planned)
            if abridging.holds(batch, planned, [one for one, _payment in changes]):
                return loader, planned, changes
        abridged = False
