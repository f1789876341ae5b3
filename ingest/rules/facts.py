"""What an event says, in words that are the same for every provider."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from ingest.rules.origins import Origin

NO_TIME = datetime.min.replace(tzinfo=UTC)  # Sorts an event that states none first.


class LaterFormat(Exception):
    pass


class State(StrEnum):
    CREATED = "created"
    QUEUED = "queued"
    PROCESSING = "processing"
    HELD = "held"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    FAILED = "failed"
    SETTLED = "settled"
    PARTIALLY_RETURNED = "partially_returned"
    RETURNED = "returned"
    CONFLICT = "conflict"


RANK = {state: rank for rank, state in enumerate(State)}  # Each state beats those above it.
OPEN = (State.CREATED, State.QUEUED, State.PROCESSING, State.HELD)
PAID = (State.SETTLED, State.PARTIALLY_RETURNED, State.RETURNED)


class Kind(StrEnum):
    PAYOUT = "payout"
    COLLECTION = "collection"
    TRANSFER = "transfer"
    CARD = "card"
    LEDGER = "ledger"


MIRRORS = (Kind.CARD, Kind.LEDGER)  # They repeat other movements, so they stay out of every total.


class Direction(StrEnum):
    IN = "in"
    OUT = "out"


class Dispute(StrEnum):
    """Each beats those above it."""

    OPEN = "open"
    DEFENDED = "defended"
    CLOSED = "closed"
    CANCELLED = "cancelled"
    WON = "won"
    LOST = "lost"


UNDECIDED = (Dispute.OPEN, Dispute.DEFENDED)


class Flag(StrEnum):
    CLEARING = "clearing"
    INCOMPLETE = "incomplete"
    PAID_TWICE = "paid_twice"
    RECORDED_BY_HAND = "recorded_by_hand"
    REVERSED = "reversed"
    SANDBOX = "sandbox"
    UNCONFIRMED = "unconfirmed"


class Effect(StrEnum):
    """What an event does to its payment."""

    REQUEST = "request"  # A request for money is in `state`.
    STEP = "step"  # The payment is in `state`.
    RETURN = "return"  # `amount` went back.
    DISPUTE = "dispute"  # The dispute is at `dispute`.
    BLOCK = "block"  # A dispute blocks `amount`.
    REFUND = "refund"  # A dispute's `amount` went back.
    REFUND_OR_RELEASE = "refund_or_release"  # It went back only if the dispute is lost.
    NOTE = "note"  # It concerns a payment that was paid, and moves nothing: a refund that failed, say.


RETURNS = (Effect.RETURN, Effect.REFUND, Effect.REFUND_OR_RELEASE)
PAID_OUTSIDE = "paid_outside"  # The reason of a cancelled collection whose money did not pass through the provider.


@dataclass(slots=True)  # Never changed once made. Freezing it would triple the cost of making one.
class Facts:
    """An event with no `effect` joins no payment: it is of no payment's type, or it has a `problem`."""

    type: str = ""  # Empty if the event is unreadable.
    provider_status: str = ""
    problem: str = ""  # The fields that could not be read, separated by commas; or "body", or "type".
    external_id: str = ""
    effect: Effect | None = None
    state: State | None = None
    kind: Kind | None = None
    direction: Direction | None = None
    keys: list[str] = field(default_factory=list)  # Events that share one belong together.
    answers: str = ""  # The key of the request for money that this payment answers.
    ids: dict[str, str] = field(default_factory=dict)  # The provider's ids, by field, to show and search.
    amount: Decimal | None = None
    fee: Decimal | None = None
    currency: str = ""
    at: datetime | None = None  # The time that the provider states.
    account: str = ""
    reason: str = ""
    credit: bool = False  # The return is known to be money coming in.
    dispute: Dispute | None = None
    deadline: datetime | None = None
    names: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)  # The counterparty's keys, where no document says who it is.
    sandbox: bool = False  # It comes from the provider's test environment.
    clearing: bool = False  # Of an open step: the payer has paid, and the money is not yet available.
    reopens: bool = False  # Of an open step: it overrules an earlier cancellation or expiry.
    undoes: bool = False  # Of a failure: it reverses the settlement, whatever their times.
    concedes: bool = False  # Of a return: if a dispute is undecided, this is its loss.
    # Of a return or a dispute: what it repeats of the settlement, in case that event never comes.
    original_amount: Decimal | None = None
    original_fee: Decimal | None = None
    original_at: datetime | None = None
    # The inbox sets these from the delivery. A provider leaves them alone.
    origin: str = Origin.WEBHOOK
    quiet: bool = False  # It was imported as history, so the changes that it announces run no handler.

    def to_json(self, without: Collection[str] = ()) -> dict[str, Any]:
        return {
            name: str(value) if name in _TEXTUAL else value
            for name in self.__slots__
            if ((value := getattr(self, name)) or type(value) is Decimal) and name not in without
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Facts":
        """A later version may have stored it. Its new fields are ignored; a new word cannot be."""
        try:
            return cls(**{name: _PARSERS[name](value) for name, value in stored.items() if name in _PARSERS})
        except ValueError as error:
            raise LaterFormat(f"A later version of Recibo stored this event ({error}). Upgrade.") from None


@dataclass(slots=True)
class Entry:
    """An event, as far as the rules need it. Ids grow in order of arrival."""

    id: int
    facts: Facts
    received_at: datetime
    movement_key: str | None = None

    @property
    def at(self) -> datetime:
        return self.facts.at or self.received_at


_TEXTUAL: dict[str, Any] = {
    "effect": Effect,
    "state": State,
    "kind": Kind,
    "direction": Direction,
    "dispute": Dispute,
    "amount": Decimal,
    "fee": Decimal,
    "original_amount": Decimal,
    "original_fee": Decimal,
    "original_at": datetime.fromisoformat,
    "at": datetime.fromisoformat,
    "deadline": datetime.fromisoformat,
}
_PARSERS = dict.fromkeys(Facts.__slots__, lambda value: value) | _TEXTUAL
