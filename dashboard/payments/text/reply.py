"""What to tell the customer. It says nothing of handlers, of suspicion, or of anyone's funds."""

from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common import formats
from dashboard.payments.text.reasons import reason_for
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import retried
from ingest.models.payments import Payment
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction, State
from ingest.rules.masking import mask_text


def reply(trace: Trace) -> str:
    """In the active language, with times in the source's zone, which is the customer's."""
    payment = trace.payment
    reason = reason_for(payment.reason)
    with timezone.override(payment.source.time_zone):
        facts = {
            "amount": formats.money(payment.amount, payment.currency),
            "returned": formats.money(payment.returned, payment.currency),
            "reason": reason and reason.words,
            "when": formats.when(payment.settled_at or payment.changed_at),
        }
    sentences = [_state(payment) % facts]
    if payment.state in (State.FAILED, State.EXPIRED, State.CANCELLED):
        sentences += _ended(trace)
    elif payment.state == State.CREATED and (other := retried(trace)) and other.state in PAID:
        sentences = [_("Another attempt was paid."), _("Please do not pay again.")]
    if trace.is_disputed:
        sentences.append(_("It is being reviewed at the request of the payer's bank."))
    if payment.end_to_end_id and payment.state in PAID:
        sentences.append(_("Your bank can find it by this id: %(id)s") % {"id": mask_text(payment.end_to_end_id)})
    return " ".join(sentences)


def _state(payment: Payment) -> str:
    is_out = payment.direction == Direction.OUT
    if payment.net is None:
        return _("We are confirming this payment with our provider, and will write again when we have its answer.")
    if payment.state == State.HELD:
        return _("Your payment is in a routine review. There is no need to ask for it again.")
    if payment.state in OPEN and is_out:
        return _("Your payment is being processed. There is no need to ask for it again.")
    if payment.state == State.CREATED:
        return _("We have no confirmation of this payment yet. If you have paid, please send us the receipt.")
    if payment.state in OPEN:
        return _("Your payment is being confirmed. Please do not pay again.")
    if payment.state == State.SETTLED:
        if payment.kind in MIRRORS:
            return _("This transaction of %(amount)s was completed on %(when)s.")
        if is_out:
            return _("We sent your payment of %(amount)s on %(when)s, and it was confirmed.")
        return _("We received your payment of %(amount)s on %(when)s.")
    if payment.state == State.RETURNED:
        if is_out:
            return _("We sent your payment of %(amount)s on %(when)s, and all of it was returned to us.")
        return _("We received your payment of %(amount)s on %(when)s, and all of it was returned to you.")
    if payment.state in PAID:
        if is_out:
            return _("We sent your payment of %(amount)s on %(when)s, and %(returned)s of it was returned to us.")
        return _("We received your payment of %(amount)s on %(when)s, and %(returned)s of it was returned to you.")
    if payment.state == State.EXPIRED:
        return _("This payment request expired before it was paid.")
    if payment.state == State.CANCELLED:
        return _("This payment was cancelled.")
    if (reason := reason_for(payment.reason)) and reason.public:
        return _("This payment could not be completed because %(reason)s.")
    return _("This payment could not be completed.")


def _ended(trace: Trace) -> list[str]:
    if other := retried(trace):
        return [_("Another attempt was paid.") if other.state in PAID else _("Another attempt is under way.")]
    is_in = trace.payment.direction == Direction.IN
    return [_("If money left your account, please send us the receipt.")] if is_in else []
