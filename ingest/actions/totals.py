"""What payments add up to over their whole lives. Mirrors of other payments are left out."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet, Sum, Value

from ingest.models.payments import Payment
from ingest.models.tallies import DAY_ORIGIN, PaymentTally
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction

DAY = timedelta(days=1)
Totals = list[dict[str, Any]]  # By currency.


def totals_by_currency(payments: QuerySet[Payment]) -> Totals:
    return _sums(payments, Value(1))


def tallied_totals(
    payments: QuerySet[Payment], tallies: QuerySet[PaymentTally], start: datetime | None, end: datetime | None
) -> Totals:
    """The same, with the period's whole days taken from `tallies`, which are filtered like `payments` but for time."""
    first = start and start + (DAY_ORIGIN - start) % DAY
    last = end and end - (end - DAY_ORIGIN) % DAY
    if first and last and first >= last:
        return totals_by_currency(payments)
    parts = []
    if first:
        tallies = tallies.filter(day__gte=first)
        parts += totals_by_currency(payments.filter(started_at__lt=first)) if first != start else []
    if last:
        tallies = tallies.filter(day__lt=last)
        parts += totals_by_currency(payments.filter(started_at__gte=last)) if last != end else []
    return _added([*parts, *_sums(tallies.exclude(payments=0), F("payments"))])


def _sums(rows: QuerySet[Any], payments: F | Value) -> Totals:
    """`payments` is how many each row stands for."""
    paid = Q(state__in=PAID, net__isnull=False)
    sums = (
        rows.exclude(kind__in=MIRRORS)
        .values("currency")
        .annotate(
            count=Sum(payments),
            gross_in=Sum("amount", filter=paid & Q(direction=Direction.IN), default=0),
            gross_out=Sum("amount", filter=paid & Q(direction=Direction.OUT), default=0),
            fees=Sum("fee", filter=paid, default=0),
            returned_in=Sum("returned", filter=paid & Q(direction=Direction.OUT), default=0),
            returned_out=Sum("returned", filter=paid & Q(direction=Direction.IN), default=0),
            open=Sum("amount", filter=Q(state__in=OPEN), default=0),
            balance=Sum("net", default=0),
            unknown=Sum(payments, filter=Q(net=None), default=0),
        )
    )
    return list(sums.order_by("currency"))


def _added(parts: Iterable[dict[str, Any]]) -> Totals:
    totals: dict[str, dict[str, Any]] = {}
    for part in parts:
        so_far = totals.setdefault(part.pop("currency"), dict.fromkeys(part, 0))
        so_far |= {name: so_far[name] + value for name, value in part.items()}
    return [{"currency": currency, **sums} for currency, sums in sorted(totals.items())]
