"""Checks a file's own totals, counts and balances against the rows that were read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from itertools import product
from typing import Any

from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.labels import Sum
from ingest.rules.ledger.rows import Draft
from ingest.rules.money import ZERO, plain

# What a total may add up: the net, the sizes, the credits or the debits. These weigh a credit and a debit.
NET, SIZES, CREDITS, DEBITS = (1, 1), (1, -1), (1, 0), (0, -1)
WAYS = {Role.AMOUNT: (NET, SIZES, CREDITS, DEBITS), Role.CREDIT: (CREDITS,), Role.DEBIT: (DEBITS,)}
OWN_BALANCES = (Sum.OPENING, Sum.CLOSING)

Way = tuple[int, int]
Bucket = tuple[str, bool, bool]  # A currency; whether it is void, skipped or an opening balance; whether it is a debit.


class Kind(StrEnum):
    TOTAL = "total"
    COUNT = "count"
    BALANCE = "balance"


@dataclass(frozen=True)
class Check:
    kind: Kind
    sheet: str
    line: int
    stated: Decimal
    found: Decimal
    """What the rows give."""

    @property
    def agrees(self) -> bool:
        return self.stated == self.found

    def to_json(self) -> dict[str, Any]:
        stated, found = (str(x) if self.kind is Kind.COUNT else plain(x) for x in (self.stated, self.found))
        figures = {"stated": stated, "found": found, "agrees": self.agrees}
        return {"kind": self.kind.value, "sheet": self.sheet, "line": self.line, **figures}


def check(drafts: Sequence[Draft], mark: str) -> list[Check]:
    """`drafts` are a sheet's entries, totals and balances, in order."""
    checks = [*_counts(drafts), *_totals(drafts, mark), *_balances(drafts, mark)]
    if any(draft.row.amount is None and not draft.label and not draft.is_skipped for draft in drafts):
        return [one for one in checks if one.agrees or one.kind is Kind.COUNT]  # The rows' sum is not known.
    return checks


def _check(kind: Kind, draft: Draft, stated: Decimal | int, found: Decimal | int) -> Check:
    return Check(kind, draft.row.sheet, draft.row.line, Decimal(stated), Decimal(found))


def _counts(drafts: Sequence[Draft]) -> Iterator[Check]:
    if not any(draft.label and draft.label.rows is not None for draft in drafts):
        return
    entries = [draft for draft in drafts if not draft.label]
    wholes = {len(entries), sum(not draft.is_skipped for draft in entries)}
    run = 0
    for draft in drafts:
        if not draft.label:
            run += 1
        elif (count := draft.label.rows) is not None:
            yield _check(Kind.COUNT, draft, count, count if count in wholes else run or len(entries))
            run = 0


def _totals(drafts: Sequence[Draft], mark: str) -> Iterator[Check]:
    """A total is right if it is the sum of the rows between it and another total, or the sheet's start or end."""
    if not any(draft.label and draft.figures for draft in drafts):
        return
    running: dict[Bucket, Decimal] = defaultdict(Decimal)
    stops: list[dict[Bucket, Decimal]] = [{}]  # The running sums wherever a run of entries ends.
    totals: list[tuple[Draft, int]] = []
    for draft in drafts:
        row = draft.row
        if not draft.label:
            running[row.currency, row.void or draft.is_skipped, (row.amount or 0) < 0] += row.amount or 0
            continue
        if running != stops[-1]:
            stops.append(dict(running))
        if draft.label.sum is Sum.OPENING:  # A ledger's column totals often include it.
            for role, value in _stated(draft, mark):
                value = -abs(value) if role is Role.DEBIT else value
                running[row.currency, True, value < 0] += value
        elif draft.label.sum in (Sum.TOTAL, Sum.SIDE_TOTAL, Sum.PART):
            totals.append((draft, len(stops) - 1))
    if running != stops[-1]:
        stops.append(running)

    currencies = {currency for currency, _, _ in running}
    selections = list(product([None, *currencies] if len(currencies) > 1 else [None], [True, False]))
    series = {way: [_Series(stops, way, *selection) for selection in selections] for way in WAYS[Role.AMOUNT]}
    for draft, at in totals:
        kind, stated, checks = draft.label and draft.label.sum, _stated(draft, mark), []
        for role, value in stated:
            ways = WAYS[role][:2] if kind is Sum.TOTAL else WAYS[role]
            agrees = any(one.has(value, at) for way in ways for one in series[way])
            checks.append(_check(Kind.TOTAL, draft, value, value if agrees else _nearest(series, ways, value, at)))
        # With a debit that was undone, or both sides in one row, only the difference of the two columns ties out.
        ties_out = len(stated) == 2 and series[NET][0].has(abs(stated[0][1]) - abs(stated[1][1]), at)
        is_firm = kind is not Sum.PART and not ties_out
        yield from (one for one in checks if one.agrees or is_firm)


class _Series:
    """One way of adding rows up, at each stop."""

    def __init__(self, stops: Sequence[dict[Bucket, Decimal]], way: Way, currency: str | None, with_all: bool) -> None:
        self.sums = [
            sum(
                (
                    amount * way[is_debit]
                    for (own, is_aside, is_debit), amount in stop.items()
                    if currency in (None, own) and (with_all or not is_aside)
                ),
                ZERO,
            )
            for stop in stops
        ]
        self.seen = Counter(self.sums)
        self.is_empty = len(self.seen) == 1

    def has(self, value: Decimal, at: int) -> bool:
        here = self.sums[at]
        if not value:
            return self.seen[here] > 1 or self.is_empty
        return here - value in self.seen or here + value in self.seen


def _nearest(series: dict[Way, list[_Series]], ways: Sequence[Way], value: Decimal, at: int) -> Decimal:
    """Of the sums that the total may have meant, with its own sign."""
    sums = [series[way][0].sums for way in ways]
    sizes = [abs(size) for own in sums for size in (own[-1], own[at], own[at] - own[max(at - 1, 0)]) if size]
    return min(sizes, key=lambda size: abs(size - abs(value)), default=ZERO).copy_sign(value)


def _stated(draft: Draft, mark: str) -> list[tuple[Role, Decimal]]:
    pairs = zip(draft.layout.money, draft.figures, strict=False)
    values = ((role, figure.value(mark)) for role, figure in pairs if figure)
    return [(role, value * draft.layout.scale) for role, value in values if value is not None]


def _balances(drafts: Sequence[Draft], mark: str) -> list[Check]:
    """Each balance must differ from the one before by the rows between them. The newest may come first."""
    if not any(draft.balance or (draft.label and draft.label.sum in OWN_BALANCES) for draft in drafts):
        return []
    walks = []
    for order, with_all in product([drafts, drafts[::-1]], [True, False]):
        walks.append(walk := _Walk(order, mark, with_all))
        if walk.steps and not walk.breaks:
            break
    walk = min(walks, key=lambda one: (not one.steps, one.breaks))
    # In a list of receivables "Saldo" is what each one still owes, and no row follows from the one before.
    is_running = walk.has_opening or walk.breaks <= walk.steps / 2
    return [walk.check] if walk.check and is_running else []


class _Walk:
    def __init__(self, drafts: Sequence[Draft], mark: str, with_all: bool) -> None:
        self.steps = self.breaks = 0
        self.has_opening = False
        self.check: Check | None = None  # The first step that breaks, else the last.
        before, moved, sign = None, ZERO, 1
        for draft in drafts:
            row = draft.row
            if not draft.label and not row.void and (with_all or not draft.is_skipped):
                moved += row.amount or 0
            if (balance := _balance(draft, mark)) is None:
                continue
            if draft.label and draft.label.sum is Sum.OPENING:
                self.has_opening = True
            elif before is not None:
                # A debit raises a ledger's balance and lowers a bank's.
                sign = -sign if moved and balance == before - sign * moved else sign
                if not self.breaks:
                    self.check = _check(Kind.BALANCE, draft, balance, before + sign * moved)
                self.steps += 1
                self.breaks += balance != before + sign * moved
            before, moved = balance, ZERO


def _balance(draft: Draft, mark: str) -> Decimal | None:
    if draft.label and draft.label.sum not in OWN_BALANCES:
        return None
    if draft.balance:
        value = draft.balance.value(mark)
        return None if value is None else value * draft.layout.scale
    stated = _stated(draft, mark) if draft.label else []
    return sum((-abs(value) if role is Role.DEBIT else value for role, value in stated), ZERO) if stated else None
