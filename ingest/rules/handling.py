"""What a handler is, and what it is given."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

FORWARD = "forward:"  # Begins the name of a destination's handler.


@dataclass(frozen=True)
class Definition:
    name: str
    patterns: tuple[str, ...]
    retries: int
    timeout: float


@dataclass(frozen=True)
class Payment:
    """The payment as it was when the attempt started. Amounts are in major units, and None where unknown."""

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
