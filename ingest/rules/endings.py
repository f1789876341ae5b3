"""Which state a payment's steps end in, and when it settled and was reversed."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from ingest.rules.facts import NO_TIME, RANK, Entry, Facts, Kind, State
from ingest.rules.origins import TRUST

ENDINGS = (State.SETTLED, State.FAILED)
_LAPSED = (State.CANCELLED, State.EXPIRED)
Turns = list[list[Entry]]  # The events that settled it, then those that reversed that, and so on in turn.


def steps_of(entries: Sequence[Entry]) -> list[Entry]:
    """Furthest first. Once a payout is known to have settled, its cancellation is a failure like any other."""
    steps = [entry for entry in entries if entry.facts.state]
    if shows_settlement(entries):
        steps = [replace(one, facts=replace(one.facts, state=State.FAILED)) if cancels(one) else one for one in steps]
    if reopened := [entry.at for entry in steps if entry.facts.reopens]:
        since = max(reopened)
        steps = [entry for entry in steps if entry.facts.state not in _LAPSED or entry.at > since]
    return furthest_first(steps)


def shows_settlement(entries: Sequence[Entry]) -> bool:
    """A return or a dispute, which has no state, implies one."""
    return any(entry.facts.state in (State.SETTLED, None) for entry in entries)


def cancels(entry: Entry) -> bool:
    return entry.facts.state == State.CANCELLED and entry.facts.kind == Kind.PAYOUT


def furthest_first(entries: Iterable[Entry]) -> list[Entry]:
    """Ranks events by what they say, never by their arrival."""
    return ranked(entries, _rank, reverse=True)


def most_trusted(said: Iterable[Facts]) -> Facts | None:
    """The first of those whose origin is believed most."""
    return max(said, key=lambda facts: TRUST[facts.origin], default=None)


def ending(steps: Sequence[Entry], reverses: bool) -> tuple[State, Turns]:
    """`steps` are furthest first. `reverses` is whether a later ending replaces an earlier one."""
    endings = [entry for entry in steps if entry.facts.state in ENDINGS]
    settling = [entry for entry in endings if entry.facts.state == State.SETTLED]
    if not settling:
        return (steps[0].facts.state if steps else None) or State.CREATED, []
    if len(settling) == len(endings):
        return State.SETTLED, [settling]
    if undoing := [entry for entry in endings if entry.facts.undoes]:
        settled = min(entry.at for entry in settling)
        return State.FAILED, [settling, [_not_before(entry, settled) for entry in undoing]]
    last = max(entry.at for entry in endings)
    is_tie = len({entry.facts.state for entry in endings if entry.at == last}) > 1
    if not reverses or is_tie or not all(entry.facts.at for entry in endings):
        return State.CONFLICT, [settling]
    first = min(entry.at for entry in settling)
    since = sorted((entry for entry in endings if entry.at >= first), key=lambda entry: entry.at)
    turns = [list(alike) for _, alike in groupby(since, lambda entry: entry.facts.state)]
    return State.SETTLED if len(turns) % 2 else State.FAILED, turns


def _not_before(entry: Entry, earliest: datetime) -> Entry:
    return replace(entry, facts=replace(entry.facts, at=max(entry.at, earliest)))


def ranked(entries: Iterable[Entry], rank: Callable[[Entry], tuple[Any, ...]], reverse: bool = False) -> list[Entry]:
    """Sorted by `rank`, and then by all that they say. `repr` is slow, so it is taken only to break a tie."""
    listed = list(entries)
    if len(listed) < 2:
        return listed
    ranks = list(map(rank, listed))
    if len(set(ranks)) < len(ranks):
        counts = Counter(ranks)
        ranks = [
            (*one, repr(entry.facts)) if counts[one] > 1 else one for one, entry in zip(ranks, listed, strict=True)
        ]
    return [listed[place] for place in sorted(range(len(listed)), key=ranks.__getitem__, reverse=reverse)]


def _rank(entry: Entry) -> tuple[Any, ...]:
    facts = entry.facts
    return RANK[facts.state] if facts.state else -1, TRUST[facts.origin], facts.at or NO_TIME, facts.type
