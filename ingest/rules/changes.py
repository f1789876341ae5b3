"""The words of the journal, and the keys of its changes."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from itertools import count
from typing import NamedTuple

from ingest.rules.content import digest
from ingest.rules.facts import Entry
from ingest.rules.money import ZERO
from ingest.rules.movements import BLOCKING, Movement, MovementKind
from ingest.rules.origins import Origin as Origin


class ChangeType(StrEnum):
    PENDING = "payment.pending"
    SETTLED = "payment.settled"
    FAILED = "payment.failed"
    RETURNED = "payment.returned"
    REVERSED = "payment.reversed"
    DISPUTED = "payment.disputed"
    CONFLICTED = "payment.conflicted"
    CORRECTED = "payment.corrected"


TYPES = {
    MovementKind.SETTLEMENT: ChangeType.SETTLED,
    MovementKind.REVERSAL: ChangeType.REVERSED,
    MovementKind.RETURN: ChangeType.RETURNED,
    MovementKind.BLOCK: ChangeType.DISPUTED,
    MovementKind.RELEASE: ChangeType.DISPUTED,
}


class Place(NamedTuple):
    """Where money is booked. Moving it takes two changes that cancel."""

    external_id: str | None
    account: str
    currency: str
    direction: str
    happened_on: date


class Figures(NamedTuple):
    amount: Decimal = ZERO
    fee: Decimal = ZERO
    blocked: Decimal = ZERO

    @property
    def net(self) -> Decimal:
        return self.amount - self.fee

    def plus(self, other: "Figures", sign: int = 1) -> "Figures":
        return Figures(*(mine + sign * theirs for mine, theirs in zip(self, other, strict=True)))


class Posting(NamedTuple):
    """A change, as far as the rules need it."""

    payment_id: int
    key: str
    corrects: str | None  # The key of the change that it amends.
    type: str
    movement: str | None
    at: datetime
    place: Place
    figures: Figures

    @property
    def is_loaded(self) -> bool:
        """Whether later batches need it: see `PaymentBatch.posted`."""
        return bool(self.movement) or self.type == ChangeType.CONFLICTED


def keys(*parts: str) -> Iterator[str]:
    """The keys of the first, second and further occurrences of what `parts` name.

    A database that is filled again must give the same keys, so this can never change.
    """
    return (digest("change", *parts, str(occurrence)) for occurrence in count(1))


def best_id(entries: Sequence[Entry]) -> str:
    """The end-to-end id, if the payment is known by one, or else the id that its first event gives first."""
    return next(filter(None, map(end_to_end_key, entries)), entries[0].facts.keys[0])


def end_to_end_key(entry: Entry) -> str | None:
    return next((key for key in entry.facts.keys if _bare(key) == entry.facts.ids.get("end_to_end_id")), None)


def movement_keys(source: str, direction: str, payment_id: str, movement: Movement) -> Iterator[str]:
    """The keys of returns and blocks leave out the direction, which is not known until their payment has come."""
    if movement.kind == MovementKind.RETURN:
        return keys(source, movement.kind, "" if movement.id else payment_id, movement.name)
    return keys(source, movement.kind, "" if movement.kind in BLOCKING else direction, payment_id, movement.name)


def _bare(key: str) -> str:
    return key.partition(":")[2]
