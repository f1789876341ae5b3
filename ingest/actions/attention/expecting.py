"""What was announced and did not come as announced, and what came with no announcement."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import BigIntegerField, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from ingest.actions.attention.causes import Cause, Many
from ingest.models.attention import Items
from ingest.models.bulk import ExistsByRow
from ingest.models.expectations import Expectation, Expectations
from ingest.models.lookups import Lookup
from ingest.models.payments import Payment
from ingest.rules.expectations import Status

# Code that announces a payout once the provider has answered can be overtaken by its webhook.
GRACE = timedelta(seconds=30) * settings.RECIBO_TIME_SCALE
ASKING = timedelta(minutes=2) * settings.RECIBO_TIME_SCALE


@dataclass(frozen=True)
class ManyExpectations(Many):
    """A kind with a cause for each expectation. Its key is the expectation's id."""

    def compare(self, items: Items, now: datetime) -> tuple[Items, Iterable[Cause]]:
        found = self.find(now)
        its_own = found.filter(pk=Cast(OuterRef("key"), BigIntegerField()))
        return items.exclude(ExistsByRow(its_own)), self._new(found, items)

    def _new(self, found: QuerySet[Any], items: Items) -> Iterator[Cause]:
        keyed = found.annotate(key=Cast("pk", TextField()), since=self.due_at)
        new = keyed.exclude(ExistsByRow(items.filter(key=OuterRef("key"))))
        for key, since, source_id in new.values_list("key", "since", "source").iterator():
            yield Cause(key, since, source_id=source_id)


def overdue(now: datetime) -> Expectations:
    """Where the source has an API, the alert waits a little for the look-up that may make it needless."""
    asked = Lookup.objects.filter(source=OuterRef("source"), external_id=OuterRef("external_id"), times__gt=0)
    is_fresh = Q(due_at__gt=now - ASKING) | Q(created_at__gt=now - ASKING)
    is_answered = ExistsByRow(asked.filter(Q(finished_at__isnull=False) | Q(times__gt=1)))
    return Expectation.objects.overdue(now).filter(Q(source__api_access=None) | ~is_fresh | is_answered)


def differing(now: datetime) -> Expectations:
    return Expectation.objects.in_status(Status.DIFFERS, now)


def unannounced(now: datetime) -> QuerySet[Payment]:
    return Payment.objects.filter(unannounced__noticed_at__lte=now - GRACE)
