"""The verdict and the customer's reply for each situation, side by side so that they cannot disagree."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from ingest.models.payments import Payment
from ingest.rules.attempts import Relation
from ingest.rules.facts import MIRRORS, PAID, PAID_OUTSIDE, Direction, Dispute, Flag, State

DISPUTES: dict[str, Any] = {
    Dispute.OPEN: _("Dispute open"),
    Dispute.DEFENDED: _("Dispute defended"),
    Dispute.WON: _("Dispute won"),
    Dispute.LOST: _("Dispute lost"),
    Dispute.CANCELLED: _("Dispute withdrawn"),
    Dispute.CLOSED: _("Dispute closed with no result"),
}


class Wording(NamedTuple):
    headline: Any
    advice: Any
    reply: Any


CONFIRMING = _("We are confirming this payment with our provider, and will write again when we have its answer.")
_PROCESSING = _("Your payment is being processed. There is no need to ask for it again.")
_QUEUED = _("Queued for %(length)s. Do not resend.")
_WITH_US = _("That money is in our account again. Check with the recipient before you send it again.")
_WITH_THEM = _("That money has left our account. Do not refund it again.")
_NOT_COMPLETED = _("This payment could not be completed.")

# By situation and direction. A direction of None stands for both.
WORDINGS: dict[tuple[str, str | None], Wording] = {
    ("conflict", None): Wording(
        _("Outcome unknown. Do not resend or credit it."),
        _("%(conflict)s Ask the provider. Finance or an operator can record its answer."),
        CONFIRMING,
    ),
    ("held", None): Wording(
        _("Held for review for %(length)s. Do not resend."),
        _("The provider is holding it, and it will settle or fail. Sending it again could pay twice."),
        _("Your payment is in a routine review. There is no need to ask for it again."),
    ),
    ("queued", None): Wording(
        _QUEUED,
        _("The provider has yet to send it."),
        _PROCESSING,
    ),
    ("overdue", None): Wording(
        _QUEUED,
        _("The provider keeps no payout queued this long, so its answer is overdue. Ask it what happened."),
        CONFIRMING,
    ),
    ("processing", Direction.OUT): Wording(
        _("On its way for %(length)s. Do not resend."),
        _("The provider has not yet said that it arrived. If this lasts, ask the provider."),
        _PROCESSING,
    ),
    ("processing", Direction.IN): Wording(
        _("Being paid for %(length)s, and not yet credited."),
        _("Wait for the credit before you deliver."),
        _("Your payment is being confirmed. Please do not pay again."),
    ),
    ("clearing", None): Wording(
        _("Paid on %(when)s, and the money is not yet available."),
        _("The provider credits it later: about a month for a card, a few days for a boleto. Do not charge it again."),
        _("We received your payment of %(amount)s on %(when)s."),
    ),
    ("paid_outside", None): Wording(
        _("Marked as paid outside the provider on %(when)s."),
        _("No money reached the provider, so none is counted here. Ask whoever marked it."),
        _("This payment was recorded as made directly to us."),
    ),
    ("created", Direction.IN): Wording(
        _("Waiting to be paid for %(length)s."),
        _("No payment has been reported. If the customer has a receipt, search for the id on it."),
        _("We have no confirmation of this payment yet. If you have paid, please send us the receipt."),
    ),
    ("settled", Direction.OUT): Wording(
        _("Paid: %(amount)s was sent on %(when)s."),
        _("The provider confirmed it. Do not send it again."),
        _("We sent your payment of %(amount)s on %(when)s, and it was confirmed."),
    ),
    ("settled", Direction.IN): Wording(
        _("Paid: %(amount)s was received on %(when)s."),
        _("The provider confirmed it."),
        _("We received your payment of %(amount)s on %(when)s."),
    ),
    ("by_hand", Direction.OUT): Wording(
        _("Paid: %(amount)s was sent on %(when)s."),
        _("Do not send it again."),
        _("We sent your payment of %(amount)s on %(when)s, and it was confirmed."),
    ),
    ("by_hand", Direction.IN): Wording(
        _("Paid: %(amount)s was received on %(when)s."), "", _("We received your payment of %(amount)s on %(when)s.")
    ),
    ("mirror", None): Wording(
        _("%(amount)s settled on %(when)s."), "", _("This transaction of %(amount)s was completed on %(when)s.")
    ),
    ("no_amount", None): Wording(
        _("Settled, for an amount that we were not told."), _("Ask the provider for it."), CONFIRMING
    ),
    ("no_settlement", None): Wording(
        _("%(amount)s settled, on a day that we were not told."), _("Ask the provider for it."), CONFIRMING
    ),
    ("returned", Direction.OUT): Wording(
        _("All %(amount)s came back."),
        _WITH_US,
        _("We sent your payment of %(amount)s on %(when)s, and all of it was returned to us."),
    ),
    ("returned", Direction.IN): Wording(
        _("All %(amount)s went back to the payer."),
        _WITH_THEM,
        _("We received your payment of %(amount)s on %(when)s, and all of it was returned to you."),
    ),
    ("partially_returned", Direction.OUT): Wording(
        _("%(returned)s of %(amount)s came back."),
        _WITH_US,
        _("We sent your payment of %(amount)s on %(when)s, and %(returned)s of it was returned to us."),
    ),
    ("partially_returned", Direction.IN): Wording(
        _("%(returned)s of %(amount)s went back to the payer."),
        _WITH_THEM,
        _("We received your payment of %(amount)s on %(when)s, and %(returned)s of it was returned to you."),
    ),
    ("only_return", Direction.OUT): Wording(
        _("%(returned)s came back."), _WITH_US, _("%(returned)s of this payment was returned to us.")
    ),
    ("only_return", Direction.IN): Wording(
        _("%(returned)s went back to the payer."), _WITH_THEM, _("%(returned)s of this payment was returned to you.")
    ),
    ("expired", Direction.OUT): Wording(
        _("Expired on %(when)s, before it was sent."),
        _("No money moved."),
        _("This payment expired before it was sent."),
    ),
    ("expired", Direction.IN): Wording(
        _("Expired unpaid on %(when)s."),
        _("No money moved. The customer needs a new request."),
        _("This payment request expired before it was paid."),
    ),
    ("cancelled", None): Wording(_("Cancelled on %(when)s."), _("No money moved."), _("This payment was cancelled.")),
    ("reversed", None): Wording(
        _("Settled, and then undone on %(when)s."),
        _("The settlement no longer counts. Ask the provider before you try again."),
        _("This payment was confirmed at first, and was then reversed."),
    ),
    ("failed", Direction.OUT): Wording("%(rejection)s", "%(remedy)s", _NOT_COMPLETED),
    ("failed", Direction.IN): Wording(
        "%(rejection)s", _("No money came in. The customer can try again."), _NOT_COMPLETED
    ),
}

# A sibling's advice replaces that of the situation, and its reply is added to the situation's.
SIBLINGS: dict[Relation, tuple[Any, Any]] = {
    Relation.PAID: (
        _("Another attempt under this external id was paid. Do not try again."),
        _("Another attempt was paid."),
    ),
    Relation.UNDER_WAY: (
        _("Another attempt under this external id has no outcome yet. Do not try again."),
        _("Another attempt is under way."),
    ),
    Relation.UNDECIDED: (_("Another attempt under this external id has no outcome yet. Do not try again."), ""),
    Relation.POSSIBLE: (
        _("Another payment under this external id may be for the same thing. Compare the two before you act."),
        "",
    ),
}


def situation(payment: Payment, now: datetime) -> str:
    """The payment's state, or a name for a special case of it."""
    is_incomplete = Flag.INCOMPLETE in payment.flags  # Then the time of its settlement is a guess.
    if payment.state in PAID and payment.returned:
        return "only_return" if is_incomplete or payment.amount is None else payment.state
    if payment.state in PAID:
        if payment.amount is None:
            return "no_amount"
        if is_incomplete or payment.kind in MIRRORS:
            return "no_settlement" if is_incomplete else "mirror"
        return "by_hand" if Flag.RECORDED_BY_HAND in payment.flags else "settled"
    if payment.state != State.CONFLICT and Flag.REVERSED in payment.flags:
        return "reversed"
    if Flag.CLEARING in payment.flags:
        return "clearing"
    if (payment.state, payment.reason) == (State.CANCELLED, PAID_OUTSIDE):
        return "paid_outside"
    longest = payment.source.rules.longest_queue if payment.state == State.QUEUED else None
    if longest and now - payment.changed_at > longest:
        return "overdue"
    return "processing" if (payment.state, payment.direction) == (State.CREATED, Direction.OUT) else payment.state


def wording(situation: str, direction: str) -> Wording:
    return WORDINGS.get((situation, direction)) or WORDINGS[situation, None]
