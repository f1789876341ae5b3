"""Puts what happened to a payment in order. Webhooks come in any order, and their times may be equal or absent."""

from collections.abc import Sequence

from ingest.rules.disputes import disputes_of
from ingest.rules.facts import OPEN, UNDECIDED, Dispute, Effect, Entry, Facts

_ENDED = 1 + len(OPEN)
_DISPUTED, _DEFENDED, _DECIDED, _REFUNDED = range(_ENDED + 1, _ENDED + 5)


def in_order(entries: Sequence[Entry]) -> list[Entry]:
    """By time, then by stage. An entry with no stated time goes before all that can only have followed it."""
    times = {entry.id: entry.at for entry in entries}
    # An open step or an ending precedes every later stage. The stages of a dispute are ordered only among themselves.
    groups = [(entries, _ENDED), *((case.entries, _REFUNDED) for case in disputes_of(entries))]
    for group, last_stage in groups:
        earliest = None
        for entry in sorted(group, key=lambda entry: (_stage(entry.facts), entry.at), reverse=True):
            if earliest and not entry.facts.at and _stage(entry.facts) <= last_stage:
                times[entry.id] = min(entry.at, earliest)
            earliest = min(entry.at, earliest or entry.at)
    return sorted(entries, key=lambda entry: (times[entry.id], _stage(entry.facts), entry.at, entry.id))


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
