"""Whether a delivery is an event that its source already has."""

from dataclasses import dataclass, field
from enum import StrEnum

from ingest.rules.facts import RETURNS
from ingest.rules.messages import Message
from ingest.rules.origins import Origin


class Duplicate(StrEnum):
    PLAIN = "plain"
    OTHER_CONTENT = "other_content"  # A known Event-Id with other content.
    OTHER_ID = "other_id"  # Equal content under another Event-Id, on a return with no id of its own.


@dataclass
class Seen:
    """A source's events, by content and by Event-Id. A duplicate teaches it nothing, since the id is not signed."""

    by_content: dict[str, dict[str | None, int]] = field(default_factory=dict)
    by_id: dict[str, int] = field(default_factory=dict)
    imported: dict[int, str | None] = field(default_factory=dict)  # Those that no webhook told, with their Event-Ids.

    def add(self, event: int, fingerprint: str, event_id: str | None) -> None:
        self.by_content.setdefault(fingerprint, {})[event_id] = event
        if event_id:
            self.by_id.setdefault(event_id, event)

    def adopts(self, message: Message, event: int, duplicate: Duplicate) -> bool:
        """Whether this is the first webhook to repeat an imported event. If so, the event is now that webhook's."""
        if event not in self.imported or message.facts.origin != Origin.WEBHOOK:
            return False
        if duplicate == Duplicate.OTHER_CONTENT or (duplicate == Duplicate.OTHER_ID and self.imported[event]):
            return False
        self.add(event, message.fingerprint, self.imported.pop(event) or message.event_id)
        return True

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
