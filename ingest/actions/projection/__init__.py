"""Keeps each payment equal to the fold of its events. Live reading, rebuilds and outcomes by hand all come here."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from ingest.actions.projection.family import Family, Member
from ingest.actions.projection.storing import store
from ingest.models.sources import Source

__all__ = ["Member", "project", "refold", "writing"]


@contextmanager
def writing(source: Source) -> Iterator[None]:
    """A transaction as the source's one writer, with `source` as it is now. Receiving does not wait for it."""
    with transaction.atomic():
        source.refresh_from_db(from_queryset=Source.objects.select_for_update(no_key=True))
        yield


def project(source: Source, arrivals: Sequence[Member]) -> None:
    """Place events that are new or were read again. The caller then stores their `placement`."""
    store(Family(source, arrivals))


def refold(source: Source, payment_ids: Collection[int]) -> None:
    store(Family(source, (), payment_ids))
