"""What a handler needs in order to act once: the movement that an event announces, and whether it is still news."""

from collections.abc import Callable, Sequence

from ingest.rules.disputes import agrees, disputes_of
from ingest.rules.endings import ENDINGS, cancels, ending, shows_settlement, steps_of
from ingest.rules.facts import MIRRORS, OPEN, RANK, RETURNS, UNDECIDED, Dispute, Effect, Entry, Facts, State
from ingest.rules.movements import Movement, MovementKind, giving_back
from ingest.rules.returns import returns_of

NewKey = Callable[[Movement, int], str]  # Takes a movement, and how many of its kind are known to come before it.


def movement_key(entry: Entry, earlier: Sequence[Entry], reverses: bool, new_key: NewKey) -> str | None:
    """The key of the movement that `entry` announces, given its payment's `earlier` events in order of arrival.

    That is its twins' key, or a new one if it is the first to announce it, or None if it moves no money.
    """
    facts = entry.facts
    if facts.kind in MIRRORS:
        return None
    if facts.effect == Effect.STEP and facts.state not in OPEN:
        return _settlement_key(entry, earlier, reverses, new_key)
    if facts.effect in RETURNS or agrees(entry):
        return _return_key(entry, earlier, new_key)
    return None


def superseded(event: Facts, state: str, dispute: str | None) -> bool:
    """Whether a payment that is in this state has moved past the event."""
    if event.state:
        return state != event.state and (state not in OPEN or RANK[State(state)] > RANK[event.state])
    if event.effect in (Effect.DISPUTE, Effect.BLOCK) and dispute != event.dispute:
        return event.dispute in UNDECIDED or dispute in (Dispute.WON, Dispute.LOST)
    return state == State.CONFLICT


def _settlement_key(entry: Entry, earlier: Sequence[Entry], reverses: bool, new_key: NewKey) -> str | None:
    settles = entry.facts.state == State.SETTLED
    movement = Movement(MovementKind.SETTLEMENT if settles else MovementKind.REVERSAL, entry.at)
    last = next((other for other in reversed(earlier) if other.movement_key and other.facts.state), None)
    if not (reverses or any(other.facts.undoes for other in (*earlier, entry))):
        return (last.movement_key if last else new_key(movement, 0)) if settles else None
    # A reversal moves money back, and a second approval moves it again. Stale news moves none.
    state = State.FAILED if cancels(entry) and shows_settlement(earlier) else entry.facts.state
    if state not in ENDINGS or not (last or settles):
        return None
    if last and (last.facts.state == State.SETTLED) == settles:
        return last.movement_key
    ended, turns = ending(steps_of([*earlier, entry]), reverses)
    return new_key(movement, (len(turns) - 1) // 2) if ended == state else None


def _return_key(entry: Entry, earlier: Sequence[Entry], new_key: NewKey) -> str | None:
    entries, taken = [*earlier, entry], set[str | None]([None])
    for one in returns_of(entries, disputes_of(entries)):
        # A lost dispute's result announces the refund that it confirms.
        twins = [*one.entries, *one.results]
        # Two returns may once have looked like one. The earlier keeps the key.
        key = next((twin.movement_key for twin in twins if twin.movement_key not in taken), None)
        if any(twin is entry for twin in twins):
            return key or new_key(giving_back(one), 0)
        taken.add(key)
    return None
