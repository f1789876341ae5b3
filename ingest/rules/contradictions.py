"""Compares an outcome by hand with what the provider's own events say."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ingest.rules.facts import OPEN, PAID, Entry, State
from ingest.rules.lifecycle import fold
from ingest.rules.outcomes import Recorded

DAY = timedelta(days=1)


def earliest_time(entries: Sequence[Entry]) -> datetime:
    """How long before its first event a payment can have ended. A webhook can be days late, and a return months."""
    steps = [entry for entry in entries if entry.facts.state]
    slack = 120 if not steps else 1 if any(step.facts.at for step in steps) else 7
    return min(entry.at for entry in entries) - slack * DAY


def contradicts(recorded: Recorded, entries: Sequence[Entry], reverses: bool) -> bool:
    """Filling a gap is no contradiction, nor is choosing between two things that the provider said."""
    told, is_settled = fold(entries, reverses), recorded.state == State.SETTLED
    steps = [entry.facts for entry in entries if entry.facts.state]
    settling = [facts for facts in steps if facts.state == State.SETTLED]
    if not is_settled:
        has_failed = any(facts.state not in (*OPEN, State.SETTLED) for facts in steps)
        return told.state in PAID or (told.state == State.CONFLICT and not has_failed)
    if told.state not in (*OPEN, *PAID, State.CONFLICT):
        return True
    amounts = {facts.amount for facts in settling} - {None} or {facts.amount for facts in steps} - {None}
    fees = {facts.fee for facts in steps if facts.fee is not None} | ({told.fee} if settling else set())
    times = [facts.at for facts in settling if facts.at]
    return bool(
        (amounts and recorded.amount not in amounts)
        or (fees and recorded.fee not in fees)
        or ((settling or told.returned) and recorded.returned != told.returned)
        or (times and all(abs(recorded.at - at) > DAY for at in times))
    )
