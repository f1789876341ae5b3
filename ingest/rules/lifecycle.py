"""A payment is a pure function of its set of events: their order and repetition change nothing but fallback times."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from itertools import groupby
from typing import Any

from ingest.rules.facts import (
    MIRRORS,
    PAID,
    RANK,
    UNDECIDED,
    Direction,
    Dispute,
    Effect,
    Facts,
    Flag,
    Kind,
    State,
)
from ingest.rules.money import ZERO

_NO_TIME = datetime.min.replace(tzinfo=UTC)
_ENDINGS = (State.SETTLED, State.FAILED)
_DISPUTE_RANK = {dispute: rank for rank, dispute in enumerate(Dispute)}


class MovementKind(StrEnum):
    SETTLEMENT = "settlement"
    REVERSAL = "reversal"
    RETURN = "return"
    BLOCK = "block"
    RELEASE = "release"


class Conflict(StrEnum):
    ENDINGS = "endings"  # Settled and failed, and neither is known to be later.
    AMOUNTS = "amounts"  # Settled with two amounts.
    DIRECTIONS = "directions"  # Settled both coming in and going out.
    RETURN_AMOUNTS = "return_amounts"  # Two amounts under one return id.
    OVER_RETURNED = "over_returned"  # More came back than was paid.
    RETURN_DIRECTION = "return_direction"  # A return was credited on a payment that came in.


@dataclass(slots=True)
class Entry:
    """An event, as far as the rules need it. Ids grow in order of arrival."""

    id: int
    facts: Facts
    received_at: datetime
    movement_key: str | None = None

    @property
    def at(self) -> datetime:
        return self.facts.at or self.received_at


@dataclass(frozen=True, slots=True)
class Recorded:
    """An outcome recorded by hand, which overrules the events up to `last_event_id`."""

    state: State
    amount: Decimal | None
    fee: Decimal
    returned: Decimal
    at: datetime
    last_event_id: int


@dataclass(frozen=True, slots=True)
class Movement:
    kind: MovementKind
    at: datetime
    amount: Decimal
    fee: Decimal = ZERO
    net: Decimal = ZERO


@dataclass(frozen=True, slots=True)
class Return:
    """One return, and the events that announce it."""

    amount: Decimal
    entries: list[Entry] = field(default_factory=list)

    @property
    def at(self) -> datetime:
        return min(entry.at for entry in self.entries)


@dataclass(frozen=True, slots=True)
class Folded:
    kind: Kind
    direction: Direction
    state: State
    conflict: str
    dispute: Dispute | None
    flags: list[Flag]
    external_id: str | None
    end_to_end_id: str | None
    counterparty: str
    account: str
    reason: str
    currency: str
    amount: Decimal | None
    fee: Decimal
    returned: Decimal
    blocked: Decimal | None
    net: Decimal | None
    started_at: datetime
    changed_at: datetime
    settled_at: datetime | None
    disputed_at: datetime | None
    deadline: datetime | None
    movements: list[Movement]


def fold(entries: Sequence[Entry], reverses: bool, lent: str | None = None, recorded: Recorded | None = None) -> Folded:
    """Add up one payment's events. `lent` is the external_id of the request for money that it answers."""
    ordered = sorted(entries, key=_furthest, reverse=True)
    steps = [entry for entry in ordered if entry.facts.state]
    later = [entry for entry in ordered if not entry.facts.state]  # Returns and disputes.
    lead = next(iter(steps or [entry for entry in later if entry.facts.dispute] or later)).facts
    assert lead.kind and lead.direction
    dispute = dispute_of(later)
    returns = returns_of(later)
    # Events that were there when an outcome was recorded still describe the payment, and no longer decide it.
    deciding, implying = steps, later
    if recorded:
        by_hand = Facts(state=recorded.state, amount=recorded.amount, fee=recorded.fee, at=recorded.at)
        steps = [Entry(recorded.last_event_id, replace(by_hand, direction=lead.direction), recorded.at), *steps]
        deciding = [steps[0], *(entry for entry in steps if entry.id > recorded.last_event_id)]
        deciding.sort(key=_furthest, reverse=True)
        implying = [entry for entry in later if entry.id > recorded.last_event_id]
        returns = _recorded_returns(returns, recorded)

    state, turns = _ending(deciding, reverses)
    settling = [entry for entry in deciding if entry.facts.state == State.SETTLED]
    given = [entry.facts for entry in (*settling, *steps)]
    amount, fee = _first(facts.amount for facts in given), _first(facts.fee for facts in given) or ZERO
    returned = sum((one.amount for one in returns), ZERO)
    conflicts = {
        Conflict.ENDINGS: state == State.CONFLICT or (state == State.FAILED and implying),
        Conflict.DIRECTIONS: len({entry.facts.direction for entry in settling}) > 1,
        Conflict.AMOUNTS: state == State.SETTLED and _disagree(settling, reverses),
        Conflict.RETURN_AMOUNTS: any(map(_clashes, returns)),
        Conflict.RETURN_DIRECTION: lead.direction == Direction.IN and any(entry.facts.credit for entry in implying),
        Conflict.OVER_RETURNED: amount is not None and returned > amount,
    }
    conflict = next((cause for cause, found in conflicts.items() if found), "")
    if conflict:
        state = State.CONFLICT
    elif returned:
        state = State.RETURNED if amount in (None, returned) else State.PARTIALLY_RETURNED
    elif implying:
        state = State.SETTLED

    sign = 1 if lead.direction == Direction.IN else -1
    net: Decimal | None = ZERO
    if conflict or (state in PAID and amount is None):
        net = None
    elif state in PAID:
        net = sign * (amount - returned) - fee
    if implying and not settling:  # The last time that it is known to have been open stands in for its settlement.
        turns = [max(entry.at for entry in steps) if steps else min(entry.at for entry in later)]
    blocked, blocks = _blocks(later, dispute)
    movements = []
    if net is not None and amount is not None and lead.kind not in MIRRORS:
        movements = _settlements(turns, amount, fee, sign) + blocks
        movements += [Movement(MovementKind.RETURN, one.at, one.amount, net=-sign * one.amount) for one in returns]

    flags = {
        Flag.INCOMPLETE: implying and not settling,
        Flag.RECORDED_BY_HAND: recorded,
        Flag.REVERSED: reverses and not conflict and {entry.facts.state for entry in deciding} >= set(_ENDINGS),
        Flag.UNCONFIRMED: dispute not in (Dispute.WON, Dispute.LOST)
        and any(entry.facts.effect == Effect.REFUND_OR_RELEASE for entry in implying),
    }
    known = [*given, *(entry.facts for entry in later)]
    explaining = [entry for one in returns for entry in one.entries] or [
        entry for entry in steps if entry.facts.state == (State.FAILED if conflict else state)
    ]
    reached = [entry.at for entry in deciding if entry.facts.state == state]
    return Folded(
        kind=lead.kind,
        direction=lead.direction,
        state=state,
        conflict=conflict,
        dispute=dispute,
        flags=[flag for flag, raised in flags.items() if raised],
        external_id=_first(facts.external_id for facts in given) or lent or _first(f.external_id for f in known),
        end_to_end_id=_first(facts.ids.get("end_to_end_id") for facts in known),
        counterparty=_first(name for facts in known for name in facts.names) or "",
        account=_first(facts.account for facts in known) or "",
        reason=_first(entry.facts.reason for entry in sorted(explaining, key=_furthest, reverse=True)) or "",
        currency=_first(facts.currency for facts in known) or "",
        amount=amount,
        fee=fee,
        returned=returned,
        blocked=blocked,
        net=net,
        started_at=min(entry.at for entry in entries),
        changed_at=min(reached) if reached and len(turns) < 2 else max(entry.at for entry in (*deciding, *later)),
        settled_at=turns[-1] if len(turns) % 2 else None,
        disputed_at=min((entry.at for entry in later if entry.facts.dispute), default=None),
        deadline=min((entry.facts.deadline for entry in later if entry.facts.deadline), default=None),
        movements=movements,
    )


def dispute_of(entries: Iterable[Entry]) -> Dispute | None:
    stages = (entry.facts.dispute for entry in entries if entry.facts.dispute)
    return max(stages, key=_DISPUTE_RANK.__getitem__, default=None)


def returns_of(entries: Sequence[Entry]) -> list[Return]:
    """Events with one return id are one return. One with no id pairs with an equal return that lacks its type."""
    counted = [Effect.RETURN, Effect.REFUND]
    if any(map(agrees, entries)):
        counted.append(Effect.REFUND_OR_RELEASE)
    # Which events pair never changes the sum. Going by arrival keeps the pairs, and so their movement keys, stable.
    announcing = sorted((entry for entry in entries if entry.facts.effect in counted), key=lambda entry: entry.id)
    by_id: dict[str, list[Entry]] = {}
    for entry in announcing:
        if return_id := entry.facts.ids.get("return_id"):
            by_id.setdefault(return_id, []).append(entry)
    returns = [Return(max(entry.facts.amount or ZERO for entry in twins), twins) for twins in by_id.values()]
    equal: dict[Decimal, list[Return]] = defaultdict(list)
    for one in returns:
        equal[one.amount].append(one)
    paired: Counter[tuple[Decimal, str]] = Counter()  # How far along `equal` each type has got.
    for entry in announcing:
        if "return_id" in entry.facts.ids:
            continue
        amount, type = entry.facts.amount or ZERO, entry.facts.type
        alike, place = equal[amount], paired[amount, type]
        while place < len(alike) and any(twin.facts.type == type for twin in alike[place].entries):
            place += 1
        if place == len(alike):
            alike.append(Return(amount))
            returns.append(alike[place])
        alike[place].entries.append(entry)
        paired[amount, type] = place + 1
    return returns


def agrees(entry: Entry) -> bool:
    """Whether the event gives the result that makes a doubtful refund a real one."""
    return entry.facts.dispute == Dispute.LOST and entry.facts.effect != Effect.REFUND


def ending_of(entries: Iterable[Entry], reverses: bool) -> State:
    return _ending(sorted((entry for entry in entries if entry.facts.state), key=_furthest, reverse=True), reverses)[0]


def _furthest(entry: Entry) -> tuple[Any, ...]:
    """Ranks events by what they say, never by their arrival."""
    facts = entry.facts
    rank = RANK[facts.state] if facts.state else -1
    return rank, facts.at or _NO_TIME, facts.type, _Tie(facts)


@dataclass(slots=True)
class _Tie:
    facts: Facts

    def __lt__(self, other: "_Tie") -> bool:
        return repr(self.facts) < repr(other.facts)


def _first(values: Iterable[Any]) -> Any:
    for value in values:
        if value is not None and value != "":
            return value
    return None


def _ending(steps: Sequence[Entry], reverses: bool) -> tuple[State, list[datetime]]:
    """The state that the steps give, furthest first, and the times when it settled and was reversed, in turn."""
    endings = [entry for entry in steps if entry.facts.state in _ENDINGS]
    if not endings or endings[0].facts.state == State.FAILED:
        return (steps[0].facts.state if steps else None) or State.CREATED, []
    first = min(entry.at for entry in endings if entry.facts.state == State.SETTLED)
    if endings[-1].facts.state == State.SETTLED:
        return State.SETTLED, [first]
    if not reverses or not all(entry.facts.at for entry in endings):
        return State.CONFLICT, [first]
    last = max(entry.at for entry in endings)
    if len({entry.facts.state for entry in endings if entry.at == last}) > 1:
        return State.CONFLICT, [first]
    since = sorted((entry for entry in endings if entry.at >= first), key=lambda entry: entry.at)
    turns = [next(alike).at for _, alike in groupby(since, lambda entry: entry.facts.state)]
    return State.SETTLED if len(turns) % 2 else State.FAILED, turns


def _disagree(settling: Sequence[Entry], reverses: bool) -> bool:
    priced = [entry.facts for entry in settling if entry.facts.amount is not None]
    last = [facts for facts in priced if not reverses or facts.at == priced[0].at]
    return len({facts.amount for facts in last}) > 1 or len({facts.currency for facts in last} - {""}) > 1


def _clashes(one: Return) -> bool:
    return any(entry.facts.amount != one.amount for entry in one.entries)


def _settlements(turns: Sequence[datetime], amount: Decimal, fee: Decimal, sign: int) -> list[Movement]:
    return [
        Movement(MovementKind.REVERSAL, at, amount, -fee, fee - sign * amount)
        if number % 2
        else Movement(MovementKind.SETTLEMENT, at, amount, fee, sign * amount - fee)
        for number, at in enumerate(turns)
    ]


def _blocks(later: Sequence[Entry], dispute: Dispute | None) -> tuple[Decimal | None, list[Movement]]:
    """What a dispute blocks now, and its block and release."""
    blocks = [entry for entry in later if entry.facts.effect == Effect.BLOCK]
    if not blocks:
        return ZERO, []
    amount = max((entry.facts.amount for entry in blocks if entry.facts.amount is not None), default=None)
    ends = [
        entry.at
        for entry in later
        if entry.facts.effect in (Effect.REFUND, Effect.REFUND_OR_RELEASE)
        # A lost dispute's money stays blocked until it goes back.
        or (
            entry.facts.effect == Effect.RETURN
            if dispute == Dispute.LOST
            else entry.facts.dispute not in (None, *UNDECIDED)
        )
    ]
    if amount is None:
        return ZERO if ends else None, []
    movements = [Movement(MovementKind.BLOCK, min(entry.at for entry in blocks), amount)]
    if ends:
        return ZERO, [*movements, Movement(MovementKind.RELEASE, max(min(ends), movements[0].at), amount)]
    return amount, movements


def _recorded_returns(returns: list[Return], recorded: Recorded) -> list[Return]:
    """Returns announced since the record count on top of it, unless they are the ones that it already holds."""
    seen = [one for one in returns if min(entry.id for entry in one.entries) <= recorded.last_event_id]
    if any(map(_clashes, seen)) or sum(one.amount for one in seen) > recorded.returned:
        returns, missing = [one for one in returns if one not in seen], recorded.returned
    else:
        missing = recorded.returned - sum(one.amount for one in returns)
    at = max([recorded.at, *(one.at for one in seen)])
    by_hand = Return(missing, [Entry(recorded.last_event_id, Facts(amount=missing), at)])
    return [*returns, by_hand] if missing > 0 else returns
