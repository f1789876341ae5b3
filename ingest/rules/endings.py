"""Which state a payment's steps end in, and when it settled and was reversed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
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
    if any(entry.facts.state in (State.SETTLED, None) for entry in entries):
        steps = [replace(one, facts=replace(one.facts, state=State.FAILED)) if cancels(one) else one for one in steps]
    if reopened := [entry.at for entry in steps if entry.facts.reopens]:
        since = max(reopened)
        steps = [entry for entry in steps if entry.facts.state not in _LAPSED or entry.at > since]
    return furthest_first(steps)


def cancels(entry: Entry) -> bool:
    return entry.facts.state == State.CANCELLED and entry.facts.kind == Kind.PAYOUT


def furthest_first(entries: Iterable[Entry]) -> list[Entry]:
    """Ranks events by what they say, never by their arrival."""
    listed = list(entries)
    return sorted(listed, key=_rank, reverse=True) if len(listed) > 1 else listed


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


def _rank(entry: Entry) -> tuple[Any, ...]:
    facts = entry.facts
    return RANK[facts.state] if facts.state else -1, TRUST[facts.origin], facts.at or NO_TIME, facts.type, _Tie(facts)


@dataclass(slots=True)
class _Tie:
    """`repr` is slow, so it is taken only to break a tie."""

    facts: Facts

    def __lt__(self, other: "_Tie") -> bool:
        return repr(self.facts) < repr(other.facts)
