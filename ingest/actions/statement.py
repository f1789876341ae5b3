"""The daily statement: the journal, added up by the day that each change is booked on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q
from django.db.models.functions import Coalesce

from ingest.actions.figures import FIGURES
from ingest.models.changes import LATE, Change
from ingest.models.closings import Closing
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.models.tallies import ChangeTally
from ingest.rules.changes import ChangeType
from ingest.rules.facts import MIRRORS
from ingest.rules.money import ZERO


@dataclass(frozen=True)
class Sums:
    """net = gross_in - gross_out - fees + returns. Blocked money is still in the balance."""

    gross_in: Decimal
    gross_out: Decimal
    fees: Decimal
    returns: Decimal
    """What came back to us, less what we gave back."""
    blocked: Decimal
    released: Decimal
    net: Decimal


COLUMNS = [field.name for field in fields(Sums)]


@dataclass(frozen=True)
class StatementLine:
    day: date
    source: str
    account: str
    currency: str
    sums: Sums
    late: Sums | None
    """The part of `sums` that happened on a closed day."""
    is_closed: bool


def statement(sources: Sequence[Source], first: date, last: date) -> list[StatementLine]:
    by_id = {source.pk: source for source in sources}
    changes: Any = ChangeTally.objects.filter(source__in=sources, day__range=(first, last)).exclude(movement=None)
    key = ("day", "source", "account", "currency")
    rows = changes.annotate(late=LATE).values_list(*key, "late")
    rows = rows.annotate(**{f"sum_{name}": FIGURES[name].sum() for name in COLUMNS}).order_by(*key)
    lines = []
    for (day, source_id, account, currency), group in groupby(rows, lambda row: row[:4]):
        parts, source = {row[4]: Sums(*row[5:]) for row in group}, by_id[source_id]
        is_closed = day <= (source.closed_through or date.min)
        lines.append(
            StatementLine(day, source.name, account, currency, _add(parts.values()), parts.get(True), is_closed)
        )
    return sorted(lines, key=lambda line: (line.day, line.source, line.account, line.currency))


def totals_of(lines: Iterable[StatementLine], late: bool = False) -> dict[str, Sums]:
    """By currency. With `late`, of the late news alone."""
    by_currency: dict[str, list[Sums]] = {}
    for line in lines:
        if sums := line.late if late else line.sums:
            by_currency.setdefault(line.currency, []).append(sums)
    return {currency: _add(sums) for currency, sums in sorted(by_currency.items())}


def _add(parts: Iterable[Sums]) -> Sums:
    parts = list(parts)
    return Sums(*(sum((getattr(part, name) for part in parts), ZERO) for name in COLUMNS))


def unknown_payments(sources: Sequence[Source], first: date, last: date) -> list[int]:
    """The payments of these days whose net is not known. For a closed day, those that were so when it was closed."""
    found = {pk for pk, _day in unknown_on_open_days(sources, first, last)}
    closings = Closing.objects.filter(source__in=sources, reopened_at=None, through__gte=first)
    for unknown in closings.values_list("unknown_payments", flat=True):
        found |= {pk for pk, day in unknown if first <= date.fromisoformat(day) <= last}
    return sorted(found)


def unknown_on_open_days(sources: Sequence[Source], first: date, last: date) -> list[tuple[int, date]]:
    """Each payment of unknown net with its days: when it settled or else began, and when it came into conflict."""
    by_id = {source.pk: source for source in sources}
    unknown = Payment.objects.filter(source__in=sources, net=None).exclude(kind__in=MIRRORS)
    end = datetime.combine(last + timedelta(days=2), time.min, ZoneInfo("UTC"))
    dated = unknown.annotate(at=Coalesce("settled_at", "started_at")).filter(at__lt=end)
    days = [
        (pk, source_id, at.astimezone(ZoneInfo(by_id[source_id].time_zone)).date())
        for pk, source_id, at in dated.values_list("pk", "source", "at")
    ]
    # A payment of a closed day that became unknown later has no open day but that of its latest news.
    news = Change.objects.filter(Q(type=ChangeType.CONFLICTED) | LATE, payment__in=unknown, day__range=(first, last))
    days += news.values_list("payment", "source", "day")
    return sorted(
        {
            (pk, day)
            for pk, source_id, day in days
            if first <= day <= last and day > (by_id[source_id].closed_through or date.min)
        }
    )
