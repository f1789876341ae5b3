"""Keeps each payment equal to the fold of its events. Live reading, rebuilds and outcomes by hand all come here."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from django.db import transaction

from ingest.actions.projection.loading import Loader
from ingest.actions.projection.storing import store
from ingest.models import bulk
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.batch import PlacedEvent
from ingest.rules.planning import plan


@contextmanager
def writing(source: Source) -> Iterator[None]:
    """A transaction as the source's one writer, with `source` as it is now. Receiving does not wait for it."""
    with transaction.atomic():
        source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
        yield


def project(source: Source, arrivals: Sequence[PlacedEvent], payment_ids: Collection[int] = ()) -> list[PlacedEvent]:
    """Load, plan and write. Returns the arrivals in their places, for the caller to store."""
    batch = Loader(source, arrivals, payment_ids).batch
    planned = plan(batch, partial(bulk.next_ids, Payment))
    store(source, batch, planned)
    return [planned.events[event.id] for event in arrivals]


def refold(source: Source, payment_ids: Collection[int]) -> None:
    project(source, (), payment_ids)
