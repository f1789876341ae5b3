"""What a handler is, and what it is given."""

from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any

import orjson

from ingest.rules import content, money

FORWARD = "forward:"  # Begins the name of a destination's handler.


class Subject(StrEnum):
    """What a handler runs on."""

    EVENTS = auto()
    CHANGES = auto()


@dataclass(frozen=True)
class Definition:
    name: str
    patterns: tuple[str, ...]
    retries: int
    timeout: float
    subject: Subject = Subject.EVENTS
    ordered: bool = False


@dataclass(frozen=True)
class Payment:
    """A payment at one moment. Amounts are in major units, and None where unknown."""

    id: int
    source: str
    kind: str
    direction: str
    state: str
    dispute: str | None
    flags: tuple[str, ...]
    external_id: str | None
    end_to_end_id: str | None
    currency: str
    amount: Decimal | None
    fee: Decimal
    returned: Decimal
    net: Decimal | None
    blocked: Decimal | None = money.ZERO
    deadline: datetime | None = None  # Of its dispute's defence.


@dataclass(frozen=True)
class Event:
    id: int
    type: str
    source: str
    external_id: str | None
    data: dict[str, Any] = field(repr=False)  # The provider's whole payload, with fractions as Decimal.
    payment: Payment | None
    superseded: bool
    idempotency_key: str
    movement_key: str | None
    attempt: int


@dataclass(frozen=True)
class Change:
    """One row of the journal. `amount`, `net` and `blocked` are signed, and all are 0 when no money moves."""

    id: int
    key: str
    type: str
    origin: str
    source: str
    payment_id: int
    external_id: str | None
    currency: str
    amount: Decimal
    fee: Decimal
    net: Decimal
    blocked: Decimal
    at: datetime
    day: date
    recorded_at: datetime
    corrects: int | None  # The id of the change that it amends.
    payment: Payment  # Just after the change.
    idempotency_key: str
    attempt: int


def change_run_key(change_key: str, handler: str) -> str:
    """The `idempotency_key` of a handler's run of a change."""
    return content.digest("change run", change_key, handler)


def tidy(amount: Decimal) -> Decimal:
    """30.000000 as 30.00."""
    return Decimal(money.plain(amount))


def pack_payment(payment: Payment) -> str:
    """A JSON array, since names would double its size in every change. The journal stores it: only add at its end."""
    values = list(vars(payment).values())[2:]  # The change has its id and source.
    texts = [money.plain(value) if isinstance(value, Decimal) else value for value in values]
    return orjson.dumps(texts).decode()


def unpack_payment(packed: str, payment_id: int, source: str) -> Payment:
    kind, direction, state, dispute, flags, external_id, end_to_end_id, currency, *rest = orjson.loads(packed)
    amount, fee, returned, net, blocked = (text and Decimal(text) for text in rest[:5])
    deadline = rest[5] and datetime.fromisoformat(rest[5])
    words = (kind, direction, state, dispute, tuple(flags), external_id, end_to_end_id, currency)
    return Payment(payment_id, source, *words, amount, fee, returned, net, blocked, deadline)
