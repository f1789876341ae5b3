"""A payment is a pure function of its set of events: their order and repetition change nothing but fallback times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from ingest.rules import movements
from ingest.rules.disputes import Case, Role, disputes_of, shown
from ingest.rules.endings import ENDINGS, ending, furthest_first, most_trusted, steps_of
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction, Dispute, Entry, Facts, Flag, Kind, State
from ingest.rules.money import ZERO
from ingest.rules.movements import NOTHING_OMITTED, Movement, Omitted
from ingest.rules.origins import Origin
from ingest.rules.outcomes import Recorded
from ingest.rules.returns import Return, returns_of


class Conflict(StrEnum):
    OUTCOME_DENIED = "outcome_denied"  # A later event contradicts the outcome recorded by hand.
    OUTCOME_OUTDATED = "outcome_outdated"  # A rebuild altered the amounts under that outcome.
    ENDINGS = "endings"  # Settled and failed, and neither is known to be later.
    AMOUNTS = "amounts"  # Settled with two amounts.
    DIRECTIONS = "directions"  # Settled both coming in and going out.
    RETURN_AMOUNTS = "return_amounts"  # Two amounts under one return id.
    OVER_RETURNED = "over_returned"  # More came back than was paid.
    RETURN_DIRECTION = "return_direction"  # A return was credited on a payment that came in.


@dataclass(slots=True)  # Not frozen, which would triple the cost of making one.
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
    movements: list[Movement]  # While its net is unknown, only blocks and releases.


@dataclass(slots=True)
class History:
    """A payment's events, by what they do. Each list is furthest first."""

    entries: Sequence[Entry]
    recorded: Recorded | None
    kind: Kind
    direction: Direction
    steps: list[Entry]
    later: list[Entry]  # Returns and disputes.
    disputes: list[Case]
    returns: list[Return]
    # The steps that decide its state, and the later events that imply a settlement: all, unless an outcome overrules.
    deciding: list[Entry]
    implying: list[Entry]
    settling: list[Entry] = field(init=False)
    returned: Decimal = field(init=False)

    def __post_init__(self) -> None:
        self.settling = [entry for entry in self.deciding if entry.facts.state == State.SETTLED]
        self.returned = sum((one.amount for one in self.returns), ZERO)


def fold(
    entries: Sequence[Entry],
    reverses: bool,
    inherited_external_id: str | None = None,
    recorded: Recorded | None = None,
    omitted: Omitted = NOTHING_OMITTED,
) -> Folded:
    history = _history(entries, recorded)
    history.returned += omitted.returned
    given = [entry.facts for entry in (*history.settling, *history.steps)]
    known = [*given, *(entry.facts for entry in history.later)]
    amount, fee = _first(facts.amount for facts in given), _first(facts.fee for facts in given) or ZERO
    if history.implying and not history.settling:
        amount = _first([*(facts.original_amount for facts in known), amount])
        fee = _first([*(facts.original_fee for facts in known), fee])
    ended, turns = _settlements(history, reverses)
    conflict = _conflict(history, ended, amount, reverses)
    state = State.CONFLICT if conflict else _state(history, ended, amount)
    net, moved = _money(history, state, turns, amount, fee)
    blocked, blocks = movements.blocks(history.disputes, history.returns) if history.disputes else (ZERO, [])
    dispute = shown(history.disputes) if history.disputes else None
    return Folded(
        kind=history.kind,
        direction=history.direction,
        state=state,
        conflict=conflict,
        dispute=dispute.stage if dispute else None,
        flags=_flags(history, state, reverses or len(turns) > 1),
        external_id=_external_id(given, inherited_external_id, known),
        end_to_end_id=_first(facts.ids.get("end_to_end_id") for facts in known),
        counterparty=_first(name for facts in known for name in facts.names) or "",
        account=_first(facts.account for facts in known) or "",
        reason=_reason(history, state),
        currency=_first(facts.currency for facts in known) or "",
        amount=amount,
        fee=fee,
        returned=history.returned,
        blocked=None if blocked is None else blocked + omitted.blocked,
        net=net,
        started_at=min(entry.at for entry in entries),
        changed_at=_changed_at(history, state, len(turns) > 1),
        settled_at=turns[-1][0] if len(turns) % 2 else None,
        disputed_at=dispute.opened_at if dispute else None,
        deadline=dispute.deadline if dispute else None,
        movements=[] if history.kind in MIRRORS else moved + blocks,
    )


def _history(entries: Sequence[Entry], recorded: Recorded | None) -> History:
    steps, later = steps_of(entries), furthest_first(entry for entry in entries if not entry.facts.state)
    lead = (steps or [entry for entry in later if entry.facts.dispute] or later)[0].facts
    assert lead.kind and lead.direction
    disputes = disputes_of(later)
    returns, deciding, implying = returns_of(later, disputes) if later else [], steps, later
    if later and not recorded and _is_still_clearing(steps, returns):
        returns, implying = [], []
    if recorded:  # The events that it overrules still describe the payment.
        by_hand = recorded.entry(lead.direction)
        deciding = recorded.confirmations(steps) or [by_hand]
        steps, returns, implying = [*deciding, by_hand, *steps], recorded.returns(returns), recorded.unseen(later)
    return History(entries, recorded, lead.kind, lead.direction, steps, later, disputes, returns, deciding, implying)


def _is_still_clearing(steps: Sequence[Entry], returns: Sequence[Return]) -> bool:
    """Money that is not yet available can be disputed or partly refunded. Only a whole refund ends the wait."""
    if not (steps and steps[0].facts.clearing):
        return False
    return not returns or sum(one.amount for one in returns) < (steps[0].facts.amount or ZERO)


def _external_id(of_steps: Sequence[Facts], inherited: str | None, of_all: Sequence[Facts]) -> str | None:
    """What a look-up or a person says counts only where no webhook's body gives one."""
    step = most_trusted(facts for facts in of_steps if facts.external_id)
    if step and step.origin in (Origin.WEBHOOK, Origin.IMPORT):
        return step.external_id
    other = most_trusted(facts for facts in of_all if facts.external_id)
    return inherited or (other.external_id if other else None)


def _settlements(history: History, reverses: bool) -> tuple[State, list[tuple[datetime, Sequence[Entry]]]]:
    """The state that the steps give, and each settlement and reversal with its time and the events that announce it."""
    state, turns = ending(history.deciding, reverses)
    if history.implying and not turns:
        return state, [(_implied_time(history), ())]
    overruled = [entry for entry in history.steps if entry.facts.state == State.SETTLED] if history.recorded else []
    return state, [(min(entry.at for entry in turn), turn + overruled) for turn in turns]


def _implied_time(history: History) -> datetime:
    """Unless a later event states it, the last time that the payment is known to have been open stands in."""
    if stated := [entry.facts.original_at for entry in history.later if entry.facts.original_at]:
        return min(stated)
    if history.returns and history.steps and history.steps[0].facts.clearing:
        return max(one.at for one in history.returns)
    return max(entry.at for entry in history.steps) if history.steps else min(entry.at for entry in history.later)


def _conflict(history: History, ended: State, amount: Decimal | None, reverses: bool) -> str:
    recorded, settling = history.recorded, history.settling
    if not (recorded or history.later or len(settling) > 1 or ended == State.CONFLICT):
        return ""
    is_credited = any(entry.facts.credit for entry in history.implying)
    conflicts = {
        Conflict.OUTCOME_DENIED: recorded and recorded.is_denied(history.entries),
        Conflict.OUTCOME_OUTDATED: recorded and recorded.is_outdated(history.entries),
        Conflict.ENDINGS: ended == State.CONFLICT or (ended == State.FAILED and history.implying),
        Conflict.DIRECTIONS: len({entry.facts.direction for entry in settling}) > 1,
        Conflict.AMOUNTS: ended == State.SETTLED and _amounts_differ(settling, reverses),
        Conflict.RETURN_AMOUNTS: any(one.clashes for one in history.returns),
        Conflict.RETURN_DIRECTION: is_credited and history.direction == Direction.IN,
        Conflict.OVER_RETURNED: amount is not None and history.returned > amount,
    }
    return next((cause for cause, found in conflicts.items() if found), "")


def _amounts_differ(settling: Sequence[Entry], reverses: bool) -> bool:
    priced = [entry.facts for entry in settling if entry.facts.amount is not None]
    last = [facts for facts in priced if not reverses or facts.at == priced[0].at]
    return len({facts.amount for facts in last}) > 1 or len({facts.currency for facts in last} - {""}) > 1


def _state(history: History, ended: State, amount: Decimal | None) -> State:
    if returned := history.returned:
        return State.RETURNED if amount in (None, returned) else State.PARTIALLY_RETURNED
    return State.SETTLED if history.implying else ended


def _money(
    history: History,
    state: State,
    turns: Sequence[tuple[datetime, Sequence[Entry]]],
    amount: Decimal | None,
    fee: Decimal,
) -> tuple[Decimal | None, list[Movement]]:
    """Its net, and the movements that add up to it."""
    if state == State.CONFLICT or amount is None:
        return None if state in (State.CONFLICT, *PAID) else ZERO, []
    sign = 1 if history.direction == Direction.IN else -1
    moved = movements.settlements(turns, sign * amount, fee)
    net = sum((movement.net for movement in moved), ZERO) - sign * history.returned
    return net, moved + [movements.giving_back(one, sign) for one in history.returns]


def _flags(history: History, state: State, reverses: bool) -> list[Flag]:
    may_be_reversed = reverses and state != State.CONFLICT
    clears = history.steps and history.steps[0].facts.clearing
    flags = {
        Flag.CLEARING: clears and state in OPEN,
        Flag.INCOMPLETE: history.implying and not history.settling and not clears,
        Flag.RECORDED_BY_HAND: history.recorded,
        Flag.REVERSED: may_be_reversed and {entry.facts.state for entry in history.deciding}.issuperset(ENDINGS),
        Flag.SANDBOX: any(entry.facts.sandbox for entry in history.entries),
        Flag.UNCONFIRMED: history.disputes and _has_doubtful_refund(history),
    }
    return [flag for flag, raised in flags.items() if raised]


def _has_doubtful_refund(history: History) -> bool:
    """Refunded or released, with neither a result nor a return of the same money to say which."""
    undecided = (case for case in history.disputes if case.stage not in (Dispute.WON, Dispute.LOST))
    implying = {entry.id for entry in history.implying}
    doubtful = [entry for case in undecided for entry in case.having(Role.COMPLETION) if entry.id in implying]
    returned = {one.amount for one in history.returns if not one.results}
    return any(entry.facts.amount not in returned for entry in doubtful)


def _reason(history: History, state: State) -> str:
    """Why it came back, or else why it is in its state."""
    explained = State.FAILED if state == State.CONFLICT else state
    returning = [entry for one in history.returns for entry in one.entries]
    explaining = returning or [entry for entry in history.steps if entry.facts.state == explained]
    explaining = furthest_first(entry for entry in explaining if entry.facts.reason)
    return explaining[0].facts.reason if explaining else ""


def _changed_at(history: History, state: State, is_reversed: bool) -> datetime:
    reached = [entry.at for entry in history.deciding if entry.facts.state == state]
    if reached and not is_reversed:
        return min(reached)
    unseen = history.recorded.unseen(history.entries) if history.recorded else ()
    return max(entry.at for entry in (*history.deciding, *history.later, *unseen))


def _first(values: Iterable[Any]) -> Any:
    for value in values:
        if value is not None and value != "":
            return value
    return None
