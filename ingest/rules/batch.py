"""Everything that a batch of events can change, as it is stored. `planning` works on this alone."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from ingest.rules import identity
from ingest.rules.changes import Posting
from ingest.rules.endings import furthest_first
from ingest.rules.facts import Effect, Entry
from ingest.rules.money import ZERO
from ingest.rules.movements import Omitted
from ingest.rules.outcomes import Recorded
from ingest.rules.providers.base import Provider


@dataclass(slots=True)
class PlacedEvent(Entry):
    payment_id: int | None = None  # The payment that it is listed under.
    request_id: int | None = None
    needs_key: bool = False  # It has yet to be given a movement key.

    @property
    def row_id(self) -> int | None:
        """A QR charge's events keep their own payment row while they are listed under the PIX that paid it."""
        return self.request_id or self.payment_id


class StoredPayment(NamedTuple):
    id: int
    merged_into_id: int | None
    kind: str
    state: str
    external_id: str | None
    flags: list[str]


@dataclass(frozen=True)
class Abridgement:
    """What stands for a long payment's events and changes: see `abridging`."""

    essence: str  # A digest of what it must go on being.
    event_ids: list[int] = field(default_factory=list)  # Those that are kept.
    change_keys: list[str] = field(default_factory=list)
    likenesses: list[str] = field(default_factory=list)  # Of what is omitted, as is this money.
    returned: Decimal = ZERO
    blocked: Decimal = ZERO

    @property
    def omitted(self) -> Omitted:
        return Omitted(self.returned, self.blocked)


@dataclass
class PaymentBatch:
    source: str
    provider: Provider
    arrivals: dict[int, PlacedEvent]  # New, or read again.
    stored: dict[int, PlacedEvent] = field(default_factory=dict)  # All events of the loaded rows.
    owners: dict[str, int | None] = field(default_factory=dict)  # The row of each provider's id that was looked up.
    rows: dict[int, StoredPayment] = field(default_factory=dict)  # The loaded rows, and those merged into them.
    outcomes: dict[int, tuple[int, Recorded]] = field(default_factory=dict)  # Each with its row, oldest first.
    posted: list[Posting] = field(default_factory=list)  # Of all those rows: the changes of money, and conflicts.
    # Each request's first settled answer outside the batch.
    first_answers: dict[str, tuple[datetime, int]] = field(default_factory=dict)
    # The rows of which `stored` and `posted` hold only a part, and those of the arrivals' own ids that each has seen.
    abridged: dict[int, Abridgement] = field(default_factory=dict)
    stored_ids: set[tuple[int, str]] = field(default_factory=set)

    @property
    def events(self) -> list[PlacedEvent]:
        return list((self.stored | self.arrivals).values())

    def inherited_external_ids(self) -> dict[str, str | None]:
        """By each id of a request for money: the external_id that its answers inherit."""
        inherited: dict[str, str | None] = {}
        for request in identity.group(event for event in self.events if event.facts.effect == Effect.REQUEST):
            named = furthest_first(event for event in request if event.facts.external_id)
            inherited |= dict.fromkeys(identity.keys(request), named[0].facts.external_id if named else None)
        return inherited
