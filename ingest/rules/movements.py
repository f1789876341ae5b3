"""The money that a payment is known to have moved or blocked. The journal posts what it has not said of this yet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from ingest.rules import money
from ingest.rules.disputes import Case, Role
from ingest.rules.facts import UNDECIDED, Dispute, Effect, Entry
from ingest.rules.money import ZERO
from ingest.rules.returns import Return


class MovementKind(StrEnum):
    SETTLEMENT = "settlement"
    REVERSAL = "reversal"
    RETURN = "return"
    BLOCK = "block"
    RELEASE = "release"


BLOCKING = (MovementKind.BLOCK, MovementKind.RELEASE)


@dataclass(frozen=True, slots=True)
class Movement:
    kind: MovementKind
    at: datetime
    amount: Decimal = ZERO  # Positive into our balance.
    fee: Decimal = ZERO
    blocked: Decimal = ZERO
    entries: Sequence[Entry] = ()  # Those that announce it.
    id: str = ""  # The provider's id of its return or its dispute.

    @property
    def net(self) -> Decimal:
        return self.amount - self.fee

    @property
    def name(self) -> str:
        """What tells it from its payment's other movements of the kind, whatever their order of arrival."""
        return self.id or (money.plain(abs(self.amount)) if self.kind == MovementKind.RETURN else "")


class Omitted(NamedTuple):
    """The money of the events that an abridged payment leaves out."""

    returned: Decimal = ZERO
    blocked: Decimal = ZERO


NOTHING_OMITTED = Omitted()


def settlements(turns: Sequence[tuple[datetime, Sequence[Entry]]], amount: Decimal, fee: Decimal) -> list[Movement]:
    return [
        Movement(MovementKind.REVERSAL, at, -amount, -fee, entries=entries)
        if number % 2
        else Movement(MovementKind.SETTLEMENT, at, amount, fee, entries=entries)
        for number, (at, entries) in enumerate(turns)
    ]


def giving_back(one: Return, sign: int = 1) -> Movement:
    """`sign` is that of the payment."""
    return Movement(MovementKind.RETURN, one.at, -sign * one.amount, entries=[*one.entries, *one.results], id=one.id)


def blocks(disputes: Sequence[Case], returns: Sequence[Return]) -> tuple[Decimal | None, list[Movement]]:
    """What the disputes block now, or None if part of that is unknown, and their blocks and releases."""
    plain = (one for one in returns if all(entry.facts.effect == Effect.RETURN for entry in one.entries))
    unclaimed, movements, is_known = iter(sorted(one.at for one in plain)), [], True
    for case in disputes:
        if not (blocking := case.having(Role.BLOCK)):
            continue
        amount = max((entry.facts.amount for entry in blocking if entry.facts.amount is not None), default=None)
        start, end = min(entry.at for entry in blocking), _released_at(case, unclaimed)
        if amount is None:
            is_known &= end is not None
            continue
        movements.append(Movement(MovementKind.BLOCK, start, blocked=amount, id=case.id))
        if end:
            movements.append(Movement(MovementKind.RELEASE, max(end, start), blocked=-amount, id=case.id))
    return sum((movement.blocked for movement in movements), ZERO) if is_known else None, movements


def _released_at(case: Case, returns: Iterator[datetime]) -> datetime | None:
    """A lost dispute's money stays blocked until it goes back, which a plain return may be the only sign of."""
    refunds = [entry.at for entry in case.having(Role.REFUND, Role.COMPLETION)]
    if case.stage == Dispute.LOST:
        return min(refunds) if refunds else next(returns, None)
    return min([*refunds, *(entry.at for entry in case.entries if entry.facts.dispute not in UNDECIDED)], default=None)
