"""An outcome recorded by hand overrules the events that its author saw, and no others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal

from ingest.rules import money
from ingest.rules.endings import cancels
from ingest.rules.facts import OPEN, Direction, Entry, Facts, State
from ingest.rules.returns import Return


@dataclass(frozen=True, slots=True)
class Recorded:
    state: State
    amount: Decimal | None
    fee: Decimal
    returned: Decimal
    at: datetime
    last_event_id: int  # The last that its author saw.
    seen: Mapping[int, str] = field(default_factory=dict)  # Those events by id, each with its `figures` at the time.

    def entry(self, direction: Direction) -> Entry:
        facts = Facts(state=self.state, direction=direction, amount=self.amount, fee=self.fee, at=self.at)
        return Entry(self.last_event_id, facts, self.at)

    def unseen(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if entry.id not in self.seen]

    def confirmations(self, steps: Sequence[Entry]) -> list[Entry]:
        """The later events that give the same ending, and so its amount, fee and time."""
        ended = [entry for entry in self.unseen(steps) if entry.facts.state not in OPEN]
        return [entry for entry in ended if (entry.facts.state == State.SETTLED) == (self.state == State.SETTLED)]

    def is_denied(self, entries: Sequence[Entry]) -> bool:
        """Whether a later event contradicts it. A return or a dispute, which has no state, implies settlement."""
        if self.state == State.SETTLED:
            return any(entry.facts.state == State.FAILED or cancels(entry) for entry in self.unseen(entries))
        return any(entry.facts.state in (State.SETTLED, None) for entry in self.unseen(entries))

    def is_outdated(self, entries: Sequence[Entry]) -> bool:
        """Whether a rebuild has altered amounts that its author saw, other than to the recorded ones."""
        now = {entry.id: figures(entry.facts) for entry in entries}
        own = figures(Facts(amount=self.amount, fee=self.fee))
        altered = any(now.get(pk, "") not in (then, own) for pk, then in self.seen.items())
        return altered and self.state == State.SETTLED

    def returns(self, announced: list[Return]) -> list[Return]:
        """Returns announced since the record count on top of it, unless they are the ones that it already holds."""

        def is_seen(one: Return) -> bool:
            return any(entry.id in self.seen for entry in one.entries)

        seen = list(filter(is_seen, announced))
        if any(one.clashes for one in seen) or sum(one.amount for one in seen) > self.returned:
            announced, missing = [one for one in announced if not is_seen(one)], self.returned
        else:
            missing = self.returned - sum(one.amount for one in announced)
        at = max([self.at, *(one.at for one in seen)])
        by_hand = Return(missing, [Entry(self.last_event_id, Facts(amount=missing), at)])
        return [*announced, by_hand] if missing > 0 else announced

    def having_seen(self, entries: Iterable[Entry]) -> "Recorded":
        return replace(self, seen={entry.id: figures(entry.facts) for entry in entries})


def figures(facts: Facts) -> str:
    """Stored outcomes depend on it, so it can never change."""
    return "" if facts.amount is None else f"{money.plain(facts.amount)} {money.plain(facts.fee or money.ZERO)}"
