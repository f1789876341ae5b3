"""What a handler needs in order to act once: the movement that an event announces, and whether it is still news."""

from collections.abc import Sequence

from ingest.rules.facts import MIRRORS, OPEN, RANK, RETURNS, UNDECIDED, Dispute, Effect, Facts, State
from ingest.rules.lifecycle import Entry, agrees, ending_of, returns_of


def movement_key(entry: Entry, earlier: Sequence[Entry], reverses: bool, fresh: str) -> str | None:
    """The key of the movement that `entry` announces, given its payment's `earlier` events in order of arrival.

    That is its twins' key, or `fresh` if it is the first to announce it, or None if it moves no money.
    """
    facts = entry.facts
    if facts.kind in MIRRORS:
        return None
    if facts.effect == Effect.STEP and facts.state in (State.SETTLED, State.FAILED):
        return _settlement_key(entry, earlier, reverses, fresh)
    if facts.effect in RETURNS or agrees(entry):
        return _return_key(entry, earlier, fresh)
    return None


def superseded(event: Facts, state: str, dispute: str | None) -> bool:
    """Whether a payment that is in this state has moved past the event."""
    if event.state:
        return state != event.state and (state not in OPEN or RANK[State(state)] > RANK[event.state])
    if event.effect in (Effect.DISPUTE, Effect.BLOCK) and dispute != event.dispute:
        return event.dispute in UNDECIDED or dispute in (Dispute.WON, Dispute.LOST)
    return state == State.CONFLICT


def _settlement_key(entry: Entry, earlier: Sequence[Entry], reverses: bool, fresh: str) -> str | None:
    state = entry.facts.state
    last = next((other for other in reversed(earlier) if other.movement_key and other.facts.state), None)
    if not reverses:
        return (last.movement_key if last else fresh) if state == State.SETTLED else None
    # A reversal moves money back, and a second approval moves it again. Stale news moves none.
    if last and last.facts.state == state:
        return last.movement_key
    if ending_of([*earlier, entry], reverses) != state:
        return None
    return fresh if last or state == State.SETTLED else None


def _return_key(entry: Entry, earlier: Sequence[Entry], fresh: str) -> str | None:
    taken: set[str] = set()
    for one in sorted(returns_of([*earlier, entry]), key=lambda one: min(twin.id for twin in one.entries)):
        twins = sorted(one.entries, key=lambda twin: twin.id)
        refund = any(twin.facts.effect != Effect.RETURN for twin in twins)
        if refund:  # An AGREED announces the refund that it confirms.
            twins += [other for other in (*earlier, entry) if agrees(other) and other.facts.effect not in RETURNS]
        # Two returns may once have looked like one. The earlier keeps the key.
        key = next((twin.movement_key for twin in twins if twin.movement_key and twin.movement_key not in taken), None)
        if any(twin is entry for twin in twins):
            return key or fresh
        taken.update([key] if key else [])
    return None
