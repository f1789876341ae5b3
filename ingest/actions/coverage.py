"""Which of a source's days were checked against its provider, and what that found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from ingest.models.lookups import Absence, ApiAccess, CheckedDay
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.facts import PAID
from ingest.rules.providers.api import Period


@dataclass(frozen=True)
class Day:
    day: date
    checked_at: datetime | None
    gaps: list[str]
    listed: int
    missed: int  # Rows that no webhook had told of, and that a sweep filled in.
    unclear: int  # Rows that could not be read.
    absent: int  # Our payments that the provider does not know.


def absent_payments() -> QuerySet[Payment]:
    """By their ids: while there are no statistics of the absences, a join would read every paid payment."""
    return Payment.objects.filter(id__any=Absence.objects.values("payment"), state__in=PAID)


def days_of(source: Source, first: date, last: date) -> list[Day]:
    """Every day of the period, in order."""
    period = Period(first, last, ZoneInfo(source.time_zone))
    stored = {one.day: one for one in source.checked_days.filter(time_zone=source.time_zone, day__range=(first, last))}
    times = absent_payments().filter(source=source).values_list("settled_at", flat=True)
    absent = Counter(map(period.day_of, times))
    return [
        Day(day, one.checked_at, one.gaps, one.listed, one.missed, one.unclear, absent[day])
        for day in period.days
        if (one := stored.get(day) or CheckedDay())
    ]


def gaps_of(source: Source, days: Sequence[Day]) -> list[str]:
    """What was not listed when the days were checked or, if none was, what could not be listed now."""
    if checked := [day for day in days if day.checked_at]:
        return list(dict.fromkeys(gap for day in checked for gap in day.gaps))
    access = ApiAccess.objects.filter(source=source).first()
    return list(access.api.gaps) if access and access.api else []
