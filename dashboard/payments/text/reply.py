"""What to tell the customer. It says nothing of handlers, of suspicion, or of anyone's funds."""

from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.payments.text.reasons import reason_for
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import figures
from dashboard.payments.text.wording import CONFIRMING, SIBLINGS, situation, wording
from ingest.rules.attempts import Relation
from ingest.rules.facts import PAID, Direction, State
from ingest.rules.masking import mask_text

UNPAID = (State.FAILED, State.EXPIRED, State.CANCELLED)


def reply(trace: Trace) -> str:
    """In the active language, with times in the source's zone, which is the customer's."""
    payment, sibling = trace.payment, trace.sibling
    if trace.waiting:
        return str(CONFIRMING)
    now_in = situation(payment, trace.now)
    with timezone.override(payment.source.time_zone):
        sentences = [wording(now_in, payment.direction).reply % figures(trace)]
    if now_in == State.FAILED and (reason := reason_for(trace.reason, trace.payment.source.rules)) and reason.public:
        sentences = [_("This payment could not be completed because %(reason)s.") % {"reason": reason.words}]
    if sibling and sibling.relation == Relation.PAID and now_in == State.CREATED:
        sentences = [_("Another attempt was paid."), _("Please do not pay again.")]
    elif sibling and SIBLINGS[sibling.relation][1]:
        sentences.append(str(SIBLINGS[sibling.relation][1]))
    elif payment.state in UNPAID and payment.direction == Direction.IN and now_in != "paid_outside":
        sentences.append(_("If money left your account, please send us the receipt."))
    if trace.is_disputed:
        sentences.append(_("It is being reviewed at the request of the payer's bank."))
    if payment.end_to_end_id and payment.state in PAID:
        sentences.append(_("Your bank can find it by this id: %(id)s") % {"id": mask_text(payment.end_to_end_id)})
    return " ".join(sentences)
