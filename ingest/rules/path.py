"""The way that a payment took through its lifecycle, among the ways that it could have taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise

from ingest.rules.facts import OPEN, PAID, RANK, Entry, State
from ingest.rules.providers.presentation import Route


class Visit(StrEnum):
    PASSED = "passed"
    CURRENT = "current"
    MISSING = "missing"  # It must have happened, and its event never came.
    OVERRULED = "overruled"  # Another ending beat it.
    NOT_TAKEN = "not_taken"


@dataclass(frozen=True)
class Step:
    state: State
    visit: Visit
    at: datetime | None = None
    stayed: timedelta | None = None


def path_of(
    entries: Sequence[Entry], routes: Mapping[tuple[str, ...], Route], state: State, changed_at: datetime, now: datetime
) -> list[Step]:
    """Open steps in order, then endings, then the return. With no route, only from the events that came."""
    # A collection's refund may have a payout's type, so returns choose the route only where nothing else came.
    leading = [entry for entry in entries if entry.facts.state or entry.facts.dispute] or entries
    route = next(
        (route for starts, route in routes.items() if any(entry.facts.type.startswith(starts) for entry in leading)),
        Route(),
    )
    reached: dict[State, datetime] = {}
    for entry in sorted(entries, key=lambda entry: entry.at):
        if entry.facts.state:
            reached.setdefault(entry.facts.state, entry.at)
    if state != State.CONFLICT:
        reached[state] = changed_at
    failures: list[State | None] = [one for one in (State.FAILED, State.CANCELLED, State.EXPIRED) if one in reached]
    back = state if state in PAID[1:] else State.RETURNED if route.returns else None
    opens = [one for one in OPEN if one in (*route.announced, *route.optional, *reached)]
    states = [one for one in (*opens, State.SETTLED, *(failures or [route.failure]), back) if one]

    def visit(one: State) -> Visit:
        if one == state or (state == State.CONFLICT and one in reached and one not in OPEN):
            return Visit.CURRENT
        is_behind = one in OPEN or (one == State.SETTLED and state in PAID)
        if one in reached:
            return Visit.PASSED if is_behind else Visit.OVERRULED
        # A payment can fail before any step, so only a settlement or a further open step implies one.
        implied = state in PAID or any(RANK[one] < RANK[later] for later in reached if later in (*OPEN, State.SETTLED))
        return Visit.MISSING if is_behind and implied and one in (*route.announced, State.SETTLED) else Visit.NOT_TAKEN

    taken = [one for one in states if visit(one) in (Visit.PASSED, Visit.CURRENT)]
    left = {one: reached[following] for one, following in pairwise(taken) if one in OPEN or following == back}
    if state in OPEN:
        left[state] = now
    stays = {one: until - reached[one] for one, until in left.items() if until >= reached[one]}
    return [Step(one, visit(one), reached.get(one), stays.get(one)) for one in states]
