"""The causes that asking a provider gives for attention."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import QuerySet

from ingest.actions import coverage
from ingest.actions.attention.causes import Cause
from ingest.models.lookups import ApiAccess
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.troubles import Trouble

PASSING = 2  # Failures in a row that may be a passing outage.
MADE_UP_WITHIN = timedelta(days=30)


def absent(now: datetime) -> QuerySet[Payment]:
    return coverage.absent_payments()


def failing_apis(now: datetime) -> Iterator[Cause]:
    """Refused credentials count at once. A failed night counts until its days are checked, even if look-ups work."""
    for access in ApiAccess.objects.select_related("source").defer("secrets", "token"):
        is_lasting = access.failures > PASSING or access.trouble in (Trouble.UNAUTHORIZED, Trouble.FORBIDDEN)
        if is_lasting and access.failing_since:
            details = {"trouble": access.trouble, "number": access.trouble_number}
            yield Cause(access.source.name, access.failing_since, source_id=access.pk, details=details)
        else:
            yield from _failed_night(access.source, now)


def _failed_night(source: Source, now: datetime) -> Iterator[Cause]:
    nights = source.sweeps.filter(requested_by=None, finished_at__gt=now - MADE_UP_WITHIN)
    last = list(nights.exclude(trouble=Trouble.STOPPED).defer("progress").order_by("-id")[:2])
    if len(last) == 2 and all(night.trouble for night in last):
        night = last[0]
        if not all(day.checked_at for day in coverage.days_of(source, night.next_day, night.last_day)):
            details = {"trouble": night.trouble, "number": night.trouble_number}
            yield Cause(source.name, night.created_at, source_id=source.pk, details=details)
