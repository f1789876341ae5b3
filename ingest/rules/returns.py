"""Tells a payment's returns apart, when one may be announced by several events."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from ingest.rules.disputes import Case, Role
from ingest.rules.facts import RETURNS, Effect, Entry
from ingest.rules.money import ZERO


@dataclass(frozen=True, slots=True)
class Return:
    amount: Decimal
    entries: list[Entry] = field(default_factory=list)
    results: list[Entry] = field(default_factory=list)  # Of a dispute's refund: the events that say it was lost.

    @property
    def at(self) -> datetime:
        return min(entry.at for entry in self.entries)

    @property
    def id(self) -> str:
        return next(filter(None, (entry.facts.ids.get("return_id") for entry in self.entries)), "")

    @property
    def clashes(self) -> bool:
        return any(entry.facts.amount != self.amount for entry in self.entries)


def returns_of(entries: Sequence[Entry], disputes: Sequence[Case]) -> list[Return]:
    """Events are paired in order of arrival, so a later event changes no return's events or movement key."""
    results: dict[int, list[Entry]] = {}  # Of each refund whose dispute is known to be lost.
    for case in disputes:
        if agreeing := case.agreeing:
            # A refund can carry the result too, and still announces only itself.
            own = [result for result in agreeing if result.facts.effect not in RETURNS]
            results |= {entry.id: own for entry in case.having(Role.REFUND, Role.COMPLETION)}
    announcing = [
        entry for entry in entries if entry.facts.effect in (Effect.RETURN, Effect.REFUND) or entry.id in results
    ]
    if not announcing:
        return []
    returns = _paired(sorted(announcing, key=lambda entry: entry.id))
    for one in returns:
        one.entries.sort(key=lambda entry: entry.id)
        one.results.extend(result for entry in one.entries for result in results.get(entry.id, ()))
    return sorted(returns, key=lambda one: one.entries[0].id)


def _paired(announcing: list[Entry]) -> list[Return]:
    """Events with one return id are one return. One with no id pairs with an equal return that lacks its type."""
    by_id = defaultdict[str, list[Entry]](list)
    for entry in announcing:
        by_id[entry.facts.ids.get("return_id", "")].append(entry)
    nameless = by_id.pop("", [])
    by_amount = defaultdict[Decimal, list[Return]](list)
    for twins in by_id.values():
        amount = max(entry.facts.amount or ZERO for entry in twins)
        by_amount[amount].append(Return(amount, twins))
    paired: Counter[tuple[Decimal, str]] = Counter()  # How many returns of an amount each type has been tried on.
    for entry in nameless:
        amount, type = entry.facts.amount or ZERO, entry.facts.type
        equal, place = by_amount[amount], paired[amount, type]
        while place < len(equal) and any(twin.facts.type == type for twin in equal[place].entries):
            place += 1
        if place == len(equal):
            equal.append(Return(amount))
        equal[place].entries.append(entry)
        paired[amount, type] = place + 1
    return [one for equal in by_amount.values() for one in equal]
