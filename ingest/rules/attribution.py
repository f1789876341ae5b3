"""Gives each change the origin of the event that announced it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ingest.rules.batch import PaymentBatch
from ingest.rules.changes import Posting
from ingest.rules.facts import Facts
from ingest.rules.origins import TRUST, Origin
from ingest.rules.planning import Plan


class Attribution(NamedTuple):
    origin: str
    quiet: bool  # It is of imported history alone, so it gets no runs.


def attribute(batch: PaymentBatch, plan: Plan, postings: Sequence[Posting], cause: Origin) -> dict[str, Attribution]:
    """By key. `cause` is a rebuild, an outcome by hand, or else `webhook` for deliveries of any origin."""
    is_live = cause == Origin.WEBHOOK and all(event.facts.origin == cause for event in plan.events.values())
    if is_live or cause == Origin.HAND:
        return dict.fromkeys((posting.key for posting in postings), Attribution(cause, False))
    announcing, arriving = defaultdict[str | None, list[Facts]](list), defaultdict[int | None, list[Facts]](list)
    for event in plan.events.values():
        announcing[event.movement_key].append(event.facts)
        if event.id in batch.arrivals:  # A rebuild may have taken it from the payment that is corrected.
            for row_id in {event.row_id, batch.arrivals[event.id].row_id}:
                arriving[row_id].append(event.facts)
    everything = [event.facts for event in batch.arrivals.values()]

    def attributed(posting: Posting) -> Attribution:
        told = announcing[posting.key] or arriving[posting.payment_id] or everything
        best = max(told, key=lambda facts: (facts.origin != Origin.HAND, not facts.quiet, TRUST[facts.origin]))
        return Attribution(cause if cause == Origin.REBUILD else best.origin, all(facts.quiet for facts in told))

    return {posting.key: attributed(posting) for posting in postings}
