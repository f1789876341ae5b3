"""What each figure of money adds up. A figure and the list of changes behind it use the same definition."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

from ingest.models.changes import Change
from ingest.models.tallies import ChangeTally, MoneyTally
from ingest.rules.facts import Direction
from ingest.rules.money import ZERO
from ingest.rules.movements import MovementKind

SETTLING = Q(movement__in=[MovementKind.SETTLEMENT, MovementKind.REVERSAL])
_BACK = [MovementKind.RETURN, MovementKind.REVERSAL]
_IN, _OUT = Q(direction=Direction.IN), Q(direction=Direction.OUT)
# A correction counts in the column that it amends, whatever its sign.
_BLOCKING = Q(movement=MovementKind.BLOCK) | Q(blocked__gt=0) & ~Q(movement=MovementKind.RELEASE)


@dataclass(frozen=True)
class Figure:
    where: Q
    value: Combinable

    def sum(self) -> Sum:
        return Sum(self.value, filter=self.where, default=ZERO)


FIGURES = {
    # The statement's: net = gross_in - gross_out - fees + returns.
    "net": Figure(SETTLING | Q(movement=MovementKind.RETURN), F("net")),
    "gross_in": Figure(SETTLING & _IN, F("amount")),
    "gross_out": Figure(SETTLING & _OUT, -F("amount")),
    "fees": Figure(~Q(fee=0), F("fee")),
    "returns": Figure(Q(movement=MovementKind.RETURN), F("amount")),
    "blocked": Figure(~Q(blocked=0) & _BLOCKING, F("blocked")),
    "released": Figure(~Q(blocked=0) & ~_BLOCKING, -F("blocked")),
    # The overview's: net = came_in - went_out - fees + came_back.
    "came_in": Figure(Q(movement=MovementKind.SETTLEMENT) & _IN, F("amount")),
    "went_out": Figure(Q(movement=MovementKind.SETTLEMENT) & _OUT, -F("amount")),
    "came_back": Figure(Q(movement__in=_BACK), F("amount")),
}
# The overview's again, in a tally's terms: its `amount` is a size, so `net + fee` gives the signed amount.
TALLIED = {
    "came_in": Figure(Q(kind=MovementKind.SETTLEMENT) & _IN, F("net") + F("fee")),
    "went_out": Figure(Q(kind=MovementKind.SETTLEMENT) & _OUT, -F("net") - F("fee")),
    "came_back": Figure(Q(kind__in=_BACK), F("net") + F("fee")),
    "fees": Figure(~Q(fee=0), F("fee")),
    "net": Figure(~Q(net=0), F("net")),
}


@dataclass(frozen=True)
class Totals:
    currency: str
    changes: int
    amount: Decimal
    fee: Decimal
    net: Decimal
    blocked: Decimal
    figure: Decimal


def totals_of_changes(changes: QuerySet[Change] | QuerySet[ChangeTally], figure: str) -> list[Totals]:
    """By currency: the sum of each column, and one figure."""
    columns = [Sum(column) for column in ("amount", "fee", "net", "blocked")]
    count = Sum("changes") if changes.model is ChangeTally else Count("pk")
    rows: Any = changes.order_by("currency").values_list("currency").annotate(count, *columns)
    return [Totals(*row) for row in rows.annotate(figure=FIGURES[figure].sum())]


def payments_moved_by(changes: QuerySet[Change]) -> QuerySet[Change, Any]:
    """The ids of the current payments of these changes, leaving out movements that a correction took back in full."""
    moved = changes.values("movement", current=Coalesce("payment__merged_into", "payment"))
    moved = moved.annotate(Sum("amount"), Sum("fee"), Sum("blocked"))
    return moved.exclude(amount__sum=0, fee__sum=0, blocked__sum=0).values("current")


def tallied(start: datetime, end: datetime, currencies: Sequence[str]) -> dict[str, dict[str, Decimal]]:
    """The overview's figures by currency, at a cost that does not grow with the traffic. `currencies` always show."""
    tallies: Any = MoneyTally.objects.filter(quarter__gte=start, quarter__lt=end).values_list("currency")
    found = {currency: dict.fromkeys(TALLIED, ZERO) for currency in currencies}
    for currency, *sums in tallies.annotate(**{f"sum_{name}": figure.sum() for name, figure in TALLIED.items()}):
        if currency in found or any(sums):
            found[currency] = dict(zip(TALLIED, sums, strict=True))
    return dict(sorted(found.items()))
