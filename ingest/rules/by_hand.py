"""A payment recorded by hand: the body that stands for it, and which of the provider's payments is the same money.

The body only makes a payment exist. An outcome by hand then settles it, so a later event confirms it like any other.
"""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import orjson

from ingest.rules import content, identity
from ingest.rules.facts import PAID, Direction, Effect, Facts, Kind, State
from ingest.rules.origins import Origin
from ingest.rules.planning import PlannedPayment

TYPE = "recorded_by_hand"
# How far the provider's time may lie from the recorded one. Beyond that it is another payment under a reused id.
EARLIER, LATER = timedelta(days=25), timedelta(days=5)


@dataclass(frozen=True)
class Entered:
    external_id: str  # Or the provider's id, if a ledger row had no other.
    direction: str
    amount: Decimal
    currency: str
    at: datetime
    apart_from: Collection[str] = ()  # The keys of the payments that its author saw under that id.

    @property
    def body(self) -> bytes:
        return orjson.dumps({"type": TYPE, **asdict(self)}, str)

    @classmethod
    def of(cls, body: bytes) -> "Entered":
        """Stored bodies depend on this, so their format can never change."""
        given = orjson.loads(body)
        amount, at = Decimal(given["amount"]), datetime.fromisoformat(given["at"])
        return cls(given["external_id"], given["direction"], amount, given["currency"], at, given["apart_from"])

    @property
    def facts(self) -> Facts:
        return Facts(
            type=TYPE,
            external_id=self.external_id,
            effect=Effect.STEP,
            state=State.CREATED,
            kind=Kind.PAYOUT if self.direction == Direction.OUT else Kind.COLLECTION,
            direction=Direction(self.direction),
            keys=[f"hand:{content.digest(self.body)}"],
            amount=self.amount,
            currency=self.currency,
            at=self.at,
            origin=Origin.HAND,
        )

    def same_money(self, payments: Iterable[PlannedPayment]) -> PlannedPayment | None:
        """The one of its amount, else the nearest in time. A typed amount may be the net, so it need not agree."""
        alike = [one for one in payments if self._may_be(one)]
        return min(alike, key=lambda one: (one.folded.amount != self.amount, self._distance(one), one.id), default=None)

    def _may_be(self, payment: PlannedPayment) -> bool:
        if payment.folded.direction != self.direction or identity.keys(payment.events) & {*self.apart_from}:
            return False
        settling = [event.facts for event in payment.events if event.facts.state == State.SETTLED]
        stated = min((facts.at for facts in settling if facts.at), default=self.at)
        return self.external_id in names_of(payment) and self.at - EARLIER <= stated <= self.at + LATER

    def _distance(self, payment: PlannedPayment) -> timedelta:
        return abs((payment.folded.settled_at or payment.folded.changed_at) - self.at)


def may_confirm(payment: PlannedPayment) -> bool:
    """Whether the provider ever said that it was paid, and no payment by hand has joined it yet."""
    was_paid = payment.folded.state in PAID or any(event.facts.state == State.SETTLED for event in payment.events)
    return was_paid and not payment.is_request and all(event.facts.origin != Origin.HAND for event in payment.events)


def names_of(payment: PlannedPayment) -> set[str | None]:
    return {payment.folded.external_id, *(one for event in payment.events for one in event.facts.ids.values())}
