"""Puts what happened to a payment in order. Webhooks come in any order, and their times may be equal or absent."""

from collections.abc import Sequence
from datetime import datetime

from ingest.rules.facts import OPEN, UNDECIDED, Dispute, Effect, Facts
from ingest.rules.lifecycle import Entry

_ENDED = 1 + len(OPEN)
_DISPUTED, _DEFENDED, _DECIDED, _REFUNDED = range(_ENDED + 1, _ENDED + 5)


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    """By time, then by stage. An entry with no stated time goes before all that can only have followed it."""
    # The stages of a second dispute do follow the end of the first.
    openings = [entry.facts.type for entry in entries if _stage(entry.facts) == _DISPUTED]
    last_ordered = _REFUNDED if len(openings) == len(set(openings)) else _ENDED
    earliest: dict[int, datetime] = {}
    for entry in entries:
        stage = _stage(entry.facts)
        earliest[stage] = min(entry.at, earliest.get(stage, entry.at))

    def place(entry: Entry) -> tuple[datetime, int, int]:
        stage = _stage(entry.facts)
        if entry.facts.at or stage > last_ordered:
            return entry.at, stage, entry.id
        # An ordinary return may come before a dispute or after it.
        after = [at for later, at in earliest.items() if later > stage and (stage <= _ENDED or later <= _REFUNDED)]
        return min([entry.at, *after]), stage, entry.id

    return sorted(entries, key=place)


def _stage(facts: Facts) -> int:
    if facts.state in OPEN:
        return 0 if facts.effect == Effect.REQUEST and facts.state == OPEN[0] else 1 + OPEN.index(facts.state)
    if facts.state:
        return _ENDED
    if facts.effect in (Effect.REFUND, Effect.REFUND_OR_RELEASE):
        return _REFUNDED
    if facts.dispute in UNDECIDED:
        return _DEFENDED if facts.dispute == Dispute.DEFENDED else _DISPUTED
    return _DECIDED if facts.dispute else _REFUNDED + 1
