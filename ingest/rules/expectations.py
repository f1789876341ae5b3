"""Which payment meets which expectation. It is worked out afresh from both sets, so their order cannot matter."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import NamedTuple

from ingest.rules.facts import PAID, Direction, Kind, State

_UNPAID = (State.FAILED, State.EXPIRED, State.CANCELLED)


class Status(StrEnum):
    WAITING = auto()
    MET = auto()
    DIFFERS = auto()
    FAILED = auto()
    OVERDUE = auto()  # Never stored: it is waiting, and past its time.
    CANCELLED = auto()


class Terms(NamedTuple):
    id: int
    direction: str
    amount: Decimal
    not_before: datetime | None

    def admits(self, attempt: "Attempt") -> bool:
        return not self.not_before or attempt.at >= self.not_before


class Attempt(NamedTuple):
    """A payment under the expected id."""

    id: int
    kind: str
    direction: str
    state: str
    amount: Decimal | None
    at: datetime  # When it settled, or else reached its state.

    @property
    def is_paid(self) -> bool:
        return self.state in PAID and self.amount is not None


class Result(NamedTuple):
    status: Status
    payment_id: int | None


def judge(expected: Sequence[Terms], attempts: Sequence[Attempt]) -> dict[int, Result]:
    """For the expectations and the payments of one external_id. The oldest of each are paired first."""
    left, results = sorted(attempts, key=lambda one: (one.at, one.id)), dict[int, Result]()
    for status in (Status.MET, Status.DIFFERS):
        for terms in sorted(one for one in expected if one.id not in results):
            paid = [one for one in left if one.is_paid and terms.admits(one)]
            if status == Status.MET:
                paid = [one for one in paid if (one.direction, one.amount) == (terms.direction, terms.amount)]
            if paid:
                chosen = next((one for one in paid if one.direction == terms.direction), paid[0])
                results[terms.id] = Result(status, chosen.id)
                left.remove(chosen)
    return results | {terms.id: _unpaid(terms, left) for terms in expected if terms.id not in results}


def unannounced(expected: Sequence[Terms], attempts: Sequence[Attempt], results: dict[int, Result]) -> list[Attempt]:
    """The payouts that no expectation accounts for. One accounts for any number of tries, and for one settlement."""
    outgoing = [terms for terms in expected if terms.direction == Direction.OUT]
    at = {one.id: one.at for one in attempts}

    def accounts_for(terms: Terms, one: Attempt) -> bool:
        status, payment_id = results[terms.id]
        if one.amount not in (None, terms.amount) or not terms.admits(one):
            return False
        if status != Status.MET or payment_id is None or payment_id == one.id:
            return True
        return not one.is_paid and one.at <= at[payment_id]

    return [one for one in attempts if is_payout(one) and not any(accounts_for(terms, one) for terms in outgoing)]


def is_payout(attempt: Attempt) -> bool:
    """A stolen key can empty an account by a transfer inside the provider as well."""
    return attempt.direction == Direction.OUT and attempt.kind in (Kind.PAYOUT, Kind.TRANSFER)


def _unpaid(terms: Terms, attempts: Sequence[Attempt]) -> Result:
    tries = [one for one in attempts if one.direction == terms.direction and terms.admits(one)]
    if undecided := [one for one in tries if one.state not in _UNPAID]:
        return Result(Status.WAITING, undecided[-1].id)
    return Result(Status.FAILED, tries[-1].id) if tries else Result(Status.WAITING, None)
