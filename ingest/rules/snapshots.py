"""A payment as a reconciliation sees it: what the journal says that it moved, inside a period and outside it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from ingest.rules.facts import OPEN, PAID, Direction
from ingest.rules.money import ZERO
from ingest.rules.movements import MovementKind

MOVING = (MovementKind.SETTLEMENT, MovementKind.REVERSAL, MovementKind.RETURN)


class Period(NamedTuple):
    """Booking days, both ends included."""

    first: date = date.min
    last: date = date.max

    @classmethod
    def of(cls, first: date | None, last: date | None) -> "Period":
        return cls(first or date.min, last or date.max)

    @property
    def is_bounded(self) -> bool:
        return self != (date.min, date.max)

    def holds(self, day: date | None) -> bool:
        return day is not None and self.first <= day <= self.last

    def covers(self, other: "Period") -> bool:
        return self.first <= other.first and other.last <= self.last

    def overlaps(self, other: "Period") -> bool:
        return self.first <= other.last and other.first <= self.last


@dataclass(slots=True)
class PaymentSnapshot:
    """One payment's changes under one external_id and currency. Sums are the period's. Money in is positive."""

    period: Period
    id: int
    external_id: str | None
    currency: str
    direction: str
    state: str  # State and net are today's, so that a later change can be noticed.
    net: Decimal | None
    day: date | None = None  # The first in the period on which its money moved.
    is_in_period: bool = False  # Something happened to it then, with or without money.
    settlements: Decimal = ZERO
    reversals: Decimal = ZERO
    returns: Decimal = ZERO
    fees: Decimal = ZERO
    outside: dict[tuple[date, str], Decimal] | None = None  # Sums by day and movement, in which corrections cancel.

    def post(self, day: date, movement: str | None, amount: Decimal, fee: Decimal) -> None:
        """Take in one change."""
        is_inside = self.period.first <= day <= self.period.last
        self.is_in_period |= is_inside
        if movement not in MOVING:
            return
        if not is_inside:
            self.outside = self.outside or {}
            self.outside[day, movement] = self.outside.get((day, movement), ZERO) + amount
            return
        self.day = min(self.day, day) if self.day else day
        self.fees += fee
        if movement == MovementKind.SETTLEMENT:
            self.settlements += amount
        elif movement == MovementKind.RETURN:
            self.returns += amount
        else:
            self.reversals += amount

    def settle_unposted(self, day: date) -> None:
        """It settled on this day with a net that is unknown, so the journal may hold none of its money."""
        if not self.day and not self.outside and self.period.holds(day):
            self.day, self.is_in_period = day, True

    @property
    def is_posted(self) -> bool:
        """Some of its changes do not cancel."""
        return any((self.settlements, self.reversals, self.returns, self.fees, *(self.outside or {}).values()))

    def amount(self, net: bool) -> Decimal:
        gross = self.settlements + self.reversals + self.returns
        return gross - self.fees if net else gross

    def has_moved(self, net: bool) -> bool:
        """Over all time, a settlement that was reversed is a failure. In a period, both are movements."""
        return bool(self.is_settled or self.amount(net) or (self.reversals and self.period.is_bounded))

    @property
    def is_settled(self) -> bool:
        """It settled in the period, and was not reversed before the period ended."""
        if gross := self.settlements + self.reversals:
            return (gross > 0) == (self.direction == Direction.IN)
        is_for_nothing = self.net == -self.fees and not (self.outside or self.returns)  # Its amount is 0.
        return bool(self.day and self.state in PAID and is_for_nothing)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN or self.settles_later

    @property
    def settles_later(self) -> bool:
        return self.outside is not None and any(
            amount and day > self.period.last and movement == MovementKind.SETTLEMENT
            for (day, movement), amount in self.outside.items()
        )

    @property
    def moved_before(self) -> date | None:
        """The last day before the period on which its money moved."""
        days = (day for (day, _), amount in (self.outside or {}).items() if amount and day < self.period.first)
        return max(days, default=None)
