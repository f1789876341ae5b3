"""Compares a ledger's rows for one id with the money that moved under that id."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from enum import StrEnum
from functools import cache

from babel.numbers import get_currency_precision

from ingest.rules.ledger.rows import Row
from ingest.rules.money import ZERO
from ingest.rules.snapshots import PaymentSnapshot

NO_CURRENCY = "XXX"  # ISO 4217's code for none.


class Outcome(StrEnum):
    """The first that fits is a line's outcome."""

    UNREADABLE = "unreadable"
    UNREFERENCED = "unreferenced"
    ONLY_AT_PROVIDER = "only_at_provider"
    ONLY_IN_LEDGER = "only_in_ledger"
    CONFLICT = "conflict"
    OTHER_PERIOD = "other_period"
    PENDING = "pending"
    FAILED = "failed"
    WRONG_DIRECTION = "wrong_direction"
    MATCHED = "matched"
    RETURNED = "returned"
    PAID_TWICE = "paid_twice"
    AMOUNT_DIFFERS = "amount_differs"


class Hint(StrEnum):
    """What else a person should know about a line."""

    DISCARDED_ID = "discarded_id"  # The provider drops such an external_id, so it can never come back.
    BEFORE_FIRST_DELIVERY = "before_first_delivery"
    OTHER_CURRENCY = "other_currency"
    NO_CURRENCY = "no_currency"
    SETTLED_LATER = "settled_later"
    MOVED_EARLIER = "moved_earlier"
    RETURN_ONLY = "return_only"
    REVERSED = "reversed"
    CANCELLED = "cancelled"
    NO_SIDE = "no_side"
    SEVERAL_SETTLED = "several_settled"
    REPEATED_ROW = "repeated_row"
    LINKED = "linked"
    LINK_UNUSED = "link_unused"
    BY_OTHER_ID = "by_other_id"
    BY_AMOUNT = "by_amount"


@dataclass(slots=True)
class Match:
    """The answer for one id in one currency. Its direction is judged later, by the whole file's `Sides`."""

    currency: str
    outcome: Outcome
    booked: Decimal | None  # Signed as the file has it.
    moved: Decimal | None  # Positive into our balance.
    rows: Sequence[Row]
    payments: Sequence[PaymentSnapshot]
    hints: list[Hint]
    moved_on: date | None = None  # The day, before the period, when its money moved.


def match(rows: Sequence[Row], payments: Sequence[PaymentSnapshot], currency: str, net: bool) -> list[Match]:
    """Answer the rows that share an id, once for each of their currencies. `currency` is the source's."""
    if len(rows) == len(payments) == 1:
        (row,), (one,) = rows, payments
        is_plain = one.settlements and not (row.problem or row.void or one.outside or one.reversals or one.net is None)
        if is_plain and row.amount and row.currency in ("", one.currency):  # Most of a file, so it takes a short cut.
            moved = one.amount(net)
            if row.amount in (moved, -moved):
                return [Match(one.currency, Outcome.MATCHED, row.amount, moved, rows, payments, [])]
    paid_in = [one.currency for one in payments if one.has_moved(net)] or [one.currency for one in payments]
    default = currency if currency in paid_in or not paid_in else min(paid_in)
    by_currency: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_currency[row.currency or default].append(row)
    return [_match(some, payments, currency, net) for currency, some in by_currency.items()]


def unlisted(payments: Sequence[PaymentSnapshot], net: bool) -> Match:
    """Answer for payments of one id and currency whose money moved in the period, and which the file lacks."""
    outcome = Outcome.ONLY_AT_PROVIDER if payments[0].external_id else Outcome.UNREFERENCED
    hints = [Hint.RETURN_ONLY] if _only_returned(payments) else []
    return Match(payments[0].currency, outcome, None, _moved(payments, net), (), payments, hints)


def _match(rows: Sequence[Row], payments: Sequence[PaymentSnapshot], currency: str, net: bool) -> Match:
    own = [one for one in payments if one.currency == currency]
    if len(own) > 1 and any(one.has_moved(net) for one in own):  # An id may be paid each month.
        own = [one for one in own if one.is_in_period or not one.outside]
    live = [row for row in rows if not row.void]
    amounts = [row.amount for row in live if row.amount is not None]
    booked = sum(amounts, ZERO) if len(amounts) == len(live) else None
    line = Match(currency, Outcome.MATCHED, booked, _moved(own, net) if payments else None, rows, own, [])
    line.outcome = _outcome(line, len(live), own or payments, net)

    if len(amounts) > 1 and len(set(amounts)) < len(amounts):
        line.hints.append(Hint.REPEATED_ROW)
    if rows[0].lacks_side and _only_returned(own):
        line.hints.append(Hint.NO_SIDE)
    # By size alone, last month's payment booked again looks like its refund.
    if line.outcome is Outcome.MATCHED and (booked or 0) > 0 and _only_returned(own):
        line.hints.append(Hint.RETURN_ONLY)
    if line.outcome is not Outcome.MATCHED or len(own) != 1 or len(live) < len(rows):
        _add_hints(line, bool(payments), net)
    return line


def _outcome(line: Match, live_rows: int, payments: Sequence[PaymentSnapshot], net: bool) -> Outcome:
    if any(row.problem for row in line.rows):
        return Outcome.UNREADABLE
    if not payments:
        return Outcome.ONLY_IN_LEDGER if live_rows else Outcome.MATCHED
    if any(one.net is None for one in payments):
        return Outcome.CONFLICT
    if not any(one.has_moved(net) for one in payments):
        if line.booked == 0 and live_rows > 1 and any(one.reversals for one in payments):  # Booked, and then undone.
            return Outcome.MATCHED
        return _nothing_moved(payments) if live_rows else _cancelled(payments)
    if line.moved is None or not line.payments:
        return Outcome.AMOUNT_DIFFERS

    unit, actual = minor_unit(line.currency), abs(line.moved)
    if line.booked is not None and abs(line.booked) == actual:
        return Outcome.MATCHED
    sizes = [one.amount(net) - one.returns for one in payments]
    before_returns, settled = abs(sum(sizes, ZERO)), sum(one.is_settled for one in payments)
    if line.booked is not None:
        expected = abs(line.booked)
    elif settled <= live_rows:  # A list of ids expects one payment a row, whatever its amount.
        expected = before_returns
    else:
        expected = sum(sorted(map(abs, sizes), reverse=True)[:live_rows], ZERO)
    expected, actual, before_returns = (x.quantize(unit, ROUND_HALF_UP) for x in (expected, actual, before_returns))
    if expected == actual:
        return Outcome.MATCHED if settled or line.booked is not None else Outcome.FAILED
    if not live_rows:
        return Outcome.AMOUNT_DIFFERS
    if expected == before_returns:
        return Outcome.RETURNED
    return Outcome.PAID_TWICE if settled > live_rows and actual > expected else Outcome.AMOUNT_DIFFERS


def _nothing_moved(payments: Sequence[PaymentSnapshot]) -> Outcome:
    if any(one.is_open for one in payments):
        return Outcome.PENDING
    return Outcome.OTHER_PERIOD if any(one.moved_before for one in payments) else Outcome.FAILED


def _cancelled(payments: Sequence[PaymentSnapshot]) -> Outcome:
    """The books call it cancelled. That is wrong if it was paid in another period, unless they mean a failed try."""
    is_contradicted = any(one.net for one in payments) and all(one.net or not one.is_in_period for one in payments)
    return Outcome.AMOUNT_DIFFERS if is_contradicted else Outcome.MATCHED


def _add_hints(line: Match, has_payments: bool, net: bool) -> None:
    own, differs = line.payments, line.outcome is not Outcome.MATCHED
    if differs and not any(one.has_moved(net) for one in own):
        line.moved_on = max((day for one in own if (day := one.moved_before)), default=None)
    hints = {
        Hint.OTHER_CURRENCY: has_payments and not own,
        Hint.NO_CURRENCY: line.currency == NO_CURRENCY,
        Hint.SETTLED_LATER: any(one.settles_later for one in own),
        Hint.MOVED_EARLIER: line.moved_on,
        Hint.RETURN_ONLY: differs and _only_returned(own),
        Hint.REVERSED: differs and any(one.reversals for one in own),
        Hint.CANCELLED: any(row.void for row in line.rows),
        Hint.SEVERAL_SETTLED: not differs and sum(one.is_settled for one in own) > 1,
    }
    line.hints += [hint for hint, applies in hints.items() if applies]


def _only_returned(payments: Sequence[PaymentSnapshot]) -> bool:
    return any(one.returns for one in payments) and not any(one.settlements for one in payments)


def _moved(payments: Sequence[PaymentSnapshot], net: bool) -> Decimal | None:
    total = ZERO
    for one in payments:
        total += one.amount(net)
    if any(one.net is None for one in payments) and not (total and payments[0].period.is_bounded):
        return None  # In a period, what was posted before a conflict stands, as it does in the statement.
    return total


@cache
def minor_unit(currency: str) -> Decimal:
    # Unicode's data gives the peso no decimals, as in cash. ISO 4217 gives it two.
    return Decimal(1).scaleb(-(2 if currency == "COP" else get_currency_precision(currency)))


def rounded(amount: Decimal, currency: str) -> Decimal:
    return amount.quantize(minor_unit(currency), ROUND_HALF_UP)
