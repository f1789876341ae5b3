"""Compares a ledger's rows with payments, by external_id, and adds the answers up to a bridge."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from enum import StrEnum
from functools import cache
from typing import Any, Self

from babel.numbers import get_currency_precision

from ingest.rules.facts import OPEN
from ingest.rules.ledger.rows import Row
from ingest.rules.money import ZERO, plain

ROUNDING = "rounding"


class Outcome(StrEnum):
    """The first that fits is a line's outcome."""

    UNREADABLE = "unreadable"
    UNREFERENCED = "unreferenced"
    ONLY_AT_PROVIDER = "only_at_provider"
    ONLY_IN_LEDGER = "only_in_ledger"
    CONFLICT = "conflict"
    PENDING = "pending"
    FAILED = "failed"
    MATCHED = "matched"
    RETURNED = "returned"
    PAID_TWICE = "paid_twice"
    AMOUNT_DIFFERS = "amount_differs"


class Hint(StrEnum):
    """What else a person should know about a line."""

    DISCARDED_ID = "discarded_id"  # The provider drops such an external_id, so it can never come back.
    BEFORE_FIRST_DELIVERY = "before_first_delivery"
    OTHER_CURRENCY = "other_currency"
    SETTLED_LATER = "settled_later"
    LINKED = "linked"


@dataclass(frozen=True, slots=True)
class PaymentSnapshot:
    """A payment as it stood at the end of the period. Its sums are signed: money in is positive."""

    id: int
    currency: str
    state: str  # State and net are today's, so that a later change can be noticed.
    net: Decimal | None
    settled_on: date | None = None
    settles_later: bool = False
    gross: Decimal = ZERO
    returns: Decimal = ZERO
    fees: Decimal = ZERO

    @property
    def is_open(self) -> bool:
        return self.state in OPEN or self.settles_later


@dataclass(slots=True)
class Match:
    """The answer for one external_id in one currency."""

    external_id: str | None
    currency: str
    outcome: Outcome
    expected: Decimal | None
    actual: Decimal | None
    rows: Sequence[Row] = ()
    attempts: Sequence[PaymentSnapshot] = ()
    hints: list[Hint] = field(default_factory=list)


def match(rows: Sequence[Row], attempts: Sequence[PaymentSnapshot], currency: str, net: bool) -> list[Match]:
    """Answer the rows that share an external_id, once for each of their currencies. `currency` is the source's."""
    paid_in = [attempt.currency for attempt in attempts if attempt.settled_on] or [a.currency for a in attempts]
    default = currency if currency in paid_in or not paid_in else min(paid_in)
    by_currency: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_currency[row.currency or default].append(row)
    return [_match(some, attempts, currency, net) for currency, some in by_currency.items()]


def _match(rows: Sequence[Row], attempts: Sequence[PaymentSnapshot], currency: str, net: bool) -> Match:
    own = [attempt for attempt in attempts if attempt.currency == currency]
    amounts = [row.amount for row in rows if row.amount is not None]
    expected = abs(sum(amounts, ZERO)) if len(amounts) == len(rows) else None
    outcome = _outcome(rows, own or attempts, expected, currency, net)
    hints = {
        Hint.OTHER_CURRENCY: attempts and not own,
        Hint.SETTLED_LATER: any(attempt.settles_later for attempt in own),
    }
    actual = actual_of(own, net) if attempts else None
    found = [hint for hint, applies in hints.items() if applies]
    return Match(rows[0].external_id or None, currency, outcome, expected, actual, rows, own, found)


def _outcome(
    rows: Sequence[Row], attempts: Sequence[PaymentSnapshot], expected: Decimal | None, currency: str, net: bool
) -> Outcome:
    if any(row.problem for row in rows):
        return Outcome.UNREADABLE
    if not attempts:
        return Outcome.ONLY_IN_LEDGER
    actual = actual_of(attempts, net)
    if actual is None:
        return Outcome.CONFLICT
    settled = sum(attempt.settled_on is not None for attempt in attempts)
    if not settled:
        return Outcome.PENDING if any(attempt.is_open for attempt in attempts) else Outcome.FAILED
    if attempts[0].currency != currency:
        return Outcome.AMOUNT_DIFFERS
    before_returns = abs(sum((attempt.gross - net * attempt.fees for attempt in attempts), ZERO))
    if expected is None:  # A list of ids expects one payment a row, whatever its amount.
        sizes = sorted((abs(attempt.gross - net * attempt.fees) for attempt in attempts), reverse=True)
        expected = before_returns if settled <= len(rows) else sum(sizes[: len(rows)], ZERO)
    unit = minor_unit(currency)
    expected, actual, before_returns = (x.quantize(unit, ROUND_HALF_UP) for x in (expected, actual, before_returns))
    if expected == actual:
        return Outcome.MATCHED
    if expected == before_returns:
        return Outcome.RETURNED
    return Outcome.PAID_TWICE if settled > len(rows) and actual > expected else Outcome.AMOUNT_DIFFERS


def unlisted(external_id: str | None, attempts: Sequence[PaymentSnapshot], net: bool) -> Match:
    """Answer for payments of one currency that settled in the period and are not in the file."""
    outcome = Outcome.ONLY_AT_PROVIDER if external_id else Outcome.UNREFERENCED
    return Match(external_id, attempts[0].currency, outcome, None, actual_of(attempts, net), attempts=attempts)


def actual_of(attempts: Iterable[PaymentSnapshot], net: bool) -> Decimal | None:
    """The size of what settled, less returns, money in against money out. None if any of it is unknown."""
    total = ZERO
    for attempt in attempts:
        if attempt.net is None:
            return None
        total += attempt.gross + attempt.returns - net * attempt.fees
    return abs(total)


@cache
def minor_unit(currency: str) -> Decimal:
    # Unicode's data gives the peso no decimals, as in cash. ISO 4217 and Mono give it two.
    return Decimal(1).scaleb(-(2 if currency == "COP" else get_currency_precision(currency)))


@dataclass
class Subtotal:
    count: int = 0
    expected: Decimal = ZERO
    actual: Decimal = ZERO


@dataclass
class Totals:
    """One currency's lines, added up. Amounts that are unknown are in no sum."""

    outcomes: dict[Outcome, Subtotal] = field(default_factory=lambda: defaultdict(Subtotal))
    file_sum: Decimal = ZERO  # The readable amounts with their signs, as in the file's own total row.

    def add(self, line: Match) -> None:
        subtotal = self.outcomes[line.outcome]
        subtotal.count += 1
        subtotal.expected += line.expected or 0
        subtotal.actual += line.actual or 0
        self.file_sum += sum(row.amount or 0 for row in line.rows)

    @property
    def ledger(self) -> Decimal:
        return sum((subtotal.expected for subtotal in self.outcomes.values()), ZERO)

    @property
    def provider(self) -> Decimal:
        return sum((subtotal.actual for subtotal in self.outcomes.values()), ZERO)

    @property
    def bridge(self) -> dict[str, Decimal]:
        """The steps from the ledger's total to the provider's. Matched lines can differ only by rounding."""
        steps = {str(outcome): self.outcomes[outcome] for outcome in Outcome if outcome in self.outcomes}
        if matched := steps.pop(Outcome.MATCHED, None):
            steps[ROUNDING] = matched
        return {name: subtotal.actual - subtotal.expected for name, subtotal in steps.items()}

    @property
    def differences(self) -> int:
        return sum(subtotal.count for outcome, subtotal in self.outcomes.items() if outcome != Outcome.MATCHED)

    def to_json(self) -> dict[str, Any]:
        return {
            "file_sum": plain(self.file_sum),
            "outcomes": {
                str(outcome): {"count": part.count, "expected": plain(part.expected), "actual": plain(part.actual)}
                for outcome, part in self.outcomes.items()
            },
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = {outcome: stored["outcomes"][outcome] for outcome in Outcome if outcome in stored["outcomes"]}
        return cls(
            {key: Subtotal(p["count"], Decimal(p["expected"]), Decimal(p["actual"])) for key, p in parts.items()},
            Decimal(stored["file_sum"]),
        )
