"""Whether another payment under the same external_id is a second try at this one. Merchants reuse their ids."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum, auto

from ingest.rules.facts import OPEN, State
from ingest.rules.parties import Party

RESENT_WITHIN = timedelta(days=6)  # Under a week, so that a weekly or monthly payment is not taken for a resend.
LIVE = (*OPEN, State.SETTLED, State.PARTIALLY_RETURNED, State.CONFLICT)  # Its money has moved, or yet may.


class Relation(StrEnum):
    """What another payment is to this one, the most important first."""

    PAID = auto()
    UNDER_WAY = auto()
    UNDECIDED = auto()  # A resend whose events conflict, or give no amount.
    POSSIBLE = auto()  # Nothing shows that it is the same payment, and nothing rules it out.


@dataclass(frozen=True)
class Attempt:
    """A payment, as far as the comparison needs it. Both have one external_id, kind, direction and currency."""

    id: int
    source_id: int
    state: str
    amount: Decimal | None
    net: Decimal | None
    is_request: bool
    started_at: datetime
    changed_at: datetime
    counterparty: Party


def relation(this: Attempt, other: Attempt) -> Relation | None:
    """What `other` is to `this`, or None if it has no bearing on it."""
    same_party = this.counterparty.is_same(other.counterparty)
    same_source = this.source_id == other.source_id
    is_later = (other.started_at, other.id) > (this.started_at, this.id)
    amounts_differ = None not in (this.amount, other.amount) and this.amount != other.amount
    if other.state not in LIVE or same_party is False or (amounts_differ and not (is_later and same_source)):
        return None
    # A request for money has no payer yet, and some providers never name anyone.
    nameless = this.is_request or not (this.counterparty or other.counterparty)
    is_resend = (
        (same_party or (nameless and same_source))
        and this.amount is not None
        and this.amount == other.amount
        and is_later
        and other.started_at - this.changed_at <= RESENT_WITHIN
    )
    if not is_resend:
        return Relation.POSSIBLE
    if other.net is None:
        return Relation.UNDECIDED
    return Relation.UNDER_WAY if other.state in OPEN else Relation.PAID
