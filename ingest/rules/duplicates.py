"""Whether a delivery is an event that its source already has."""

from dataclasses import dataclass, field
from enum import StrEnum

from ingest.rules.facts import RETURNS
from ingest.rules.messages import Message


class Duplicate(StrEnum):
    PLAIN = "plain"
    OTHER_CONTENT = "other_content"  # A known Event-Id with other content.
    OTHER_ID = "other_id"  # Equal content under another Event-Id, on a return with no id of its own.


@dataclass
class Seen:
    """A source's events, by content and by Event-Id. A duplicate teaches it nothing, since the id is not signed."""

    by_content: dict[str, dict[str | None, int]] = field(default_factory=dict)
    by_id: dict[str, int] = field(default_factory=dict)

    def add(self, event: int, fingerprint: str, event_id: str | None) -> None:
        self.by_content.setdefault(fingerprint, {})[event_id] = event
        if event_id:
            self.by_id.setdefault(event_id, event)

    def find(self, message: Message) -> tuple[int, Duplicate] | None:
        if equal := self.by_content.get(message.fingerprint):
            if message.event_id in equal:
                return equal[message.event_id], Duplicate.PLAIN
            # Two equal partial returns with no id of their own look just like this.
            nameless = message.facts.effect in RETURNS and "return_id" not in message.facts.ids
            return min(equal.values()), Duplicate.OTHER_ID if nameless and message.event_id else Duplicate.PLAIN
        if message.event_id and message.event_id in self.by_id:
            return self.by_id[message.event_id], Duplicate.OTHER_CONTENT
        return None
