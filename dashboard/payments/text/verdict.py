"""Where a payment is and what to do about it, most urgent first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from dashboard.common import badges, formats
from dashboard.common.links import rows_url
from dashboard.payments.text.reasons import PROVIDER, reason_for, reason_words
from dashboard.payments.text.trace import Trace
from ingest.models.payments import Payment
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction, Dispute, Flag, State
from ingest.rules.lifecycle import Conflict
from ingest.rules.masking import mask_text

CONFLICTS: dict[str, Any] = {
    Conflict.ENDINGS: gettext_lazy("The provider said both that it settled and that it failed."),
    Conflict.AMOUNTS: gettext_lazy("The provider settled it with two different amounts."),
    Conflict.DIRECTIONS: gettext_lazy("The provider settled it both as money in and as money out."),
    Conflict.RETURN_AMOUNTS: gettext_lazy("The provider gave two amounts for one return."),
    Conflict.OVER_RETURNED: gettext_lazy("More came back than was paid."),
    Conflict.RETURN_DIRECTION: gettext_lazy("A return was credited on a payment that came in."),
}
DISPUTES: dict[str, Any] = {
    Dispute.OPEN: gettext_lazy("Dispute open"),
    Dispute.DEFENDED: gettext_lazy("Dispute defended"),
    Dispute.WON: gettext_lazy("Dispute won"),
    Dispute.LOST: gettext_lazy("Dispute lost"),
    Dispute.CANCELLED: gettext_lazy("Dispute withdrawn"),
    Dispute.CLOSED: gettext_lazy("Dispute closed with no result"),
}
LONGEST_QUEUE = timedelta(hours=2)  # How long Minha Konta retries a queued payout.


@dataclass(frozen=True)
class Finding:
    tone: str
    headline: str
    advice: str = ""
    link: str = ""
    link_text: str = ""


def findings(trace: Trace) -> list[Finding]:
    """The first is the verdict. Trouble with a payment that settled comes before the news that it did."""
    payment, trouble = trace.payment, list(_trouble(trace))
    state = _state(trace)
    if payment.state not in (State.SETTLED, State.PARTIALLY_RETURNED, State.CONFLICT):
        state = _with_other_attempt(trace, state)
    return [*([*trouble, state] if payment.state == State.SETTLED else [state, *trouble]), *_remarks(payment)]


def _state(trace: Trace) -> Finding:
    payment = trace.payment
    facts = {
        "amount": formats.money(payment.amount, payment.currency),
        "returned": formats.money(payment.returned, payment.currency),
        "when": formats.when(payment.settled_at or payment.changed_at),
        "length": formats.duration(trace.now - payment.changed_at),
    }
    if payment.state == State.CONFLICT:
        headline = _("Outcome unknown. Do not resend or credit it.")
        advice = _("%(conflict)s Ask the provider. Finance or an operator can record its answer.") % {
            "conflict": CONFLICTS[payment.conflict]
        }
        return Finding("bad", headline, advice)
    if payment.state == State.FAILED:
        return _failed(payment)
    is_overdue = payment.state == State.QUEUED and trace.now - payment.changed_at > LONGEST_QUEUE
    if payment.state in OPEN:
        headline, advice = _open(payment, is_overdue)
    elif payment.state in PAID:
        headline, advice = _paid(payment)
    elif payment.state == State.EXPIRED:
        headline, advice = _("Expired unpaid on %(when)s."), _("No money moved. The customer needs a new request.")
    else:
        headline, advice = _("Cancelled on %(when)s."), _("No money moved.")
    why = _("Reason: %(reason)s.") % {"reason": reason_words(payment.reason)} if payment.reason else ""
    tone = "warn" if is_overdue else badges.tone_of(payment.state)
    return Finding(tone, headline % facts, f"{why} {advice}".strip())


def _open(payment: Payment, is_overdue: bool) -> tuple[str, str]:
    if payment.state == State.HELD:
        return _("Held for review for %(length)s. Do not resend."), _(
            "The settlement agent is reviewing it, and it will settle or fail. Sending it again could pay twice."
        )
    if payment.state == State.QUEUED:
        return _("Queued for %(length)s. Do not resend."), (
            _("The provider retries for 2 hours at most, so its answer is overdue. Ask it what happened.")
            if is_overdue
            else _("It is waiting on a limit, and nothing has been debited. The provider retries for up to 2 hours.")
        )
    if payment.direction == Direction.OUT:
        return _("On its way for %(length)s. Do not resend."), _(
            "The provider has not yet said that it arrived. If this lasts, ask the provider."
        )
    if payment.state == State.CREATED:
        return _("Waiting to be paid for %(length)s."), _(
            "No payment has been reported. If the customer has a receipt, search for the id on it."
        )
    return _("Being paid for %(length)s, and not yet credited."), _("Wait for the credit before you deliver.")


def _paid(payment: Payment) -> tuple[str, str]:
    is_out = payment.direction == Direction.OUT
    if payment.state == State.SETTLED:
        if payment.amount is None:
            return _("Settled, for an amount that we were not told."), _("Ask the provider for it.")
        if payment.kind in MIRRORS:
            return _("%(amount)s settled on %(when)s."), ""
        if is_out:
            return _("Paid: %(amount)s was sent on %(when)s."), _("The provider confirmed it. Do not send it again.")
        return _("Paid: %(amount)s was received on %(when)s."), _("The provider confirmed it.")
    if is_out:
        advice = _("That money is in our account again. Check with the recipient before you send it again.")
        if payment.amount is None:
            return _("%(returned)s came back."), advice
        if payment.state == State.RETURNED:
            return _("All %(amount)s came back."), advice
        return _("%(returned)s of %(amount)s came back."), advice
    advice = _("That money has left our account. Do not refund it again.")
    if payment.amount is None:
        return _("%(returned)s went back to the payer."), advice
    if payment.state == State.RETURNED:
        return _("All %(amount)s went back to the payer."), advice
    return _("%(returned)s of %(amount)s went back to the payer."), advice


def _failed(payment: Payment) -> Finding:
    reason, code = reason_for(payment.reason), mask_text(payment.reason)
    if reason:
        headline = _("Rejected because %(reason)s (%(code)s).") % {"reason": reason.words, "code": code}
    elif code:
        headline = _("Rejected. The provider says: “%(words)s”.") % {"words": code}
    else:
        headline = _("Failed, with no reason given.")
    if payment.direction == Direction.IN:
        return Finding("bad", headline, _("No money came in. The customer can try again."))
    return Finding("bad", headline, str(reason.advice if reason else PROVIDER))


def retried(trace: Trace) -> Payment | None:
    """Another attempt at the same payout or charge that was paid or may yet be."""
    payment = trace.payment
    # Another provider account may use the same id for another order, so there the amount has to agree too.
    alike = (
        other
        for other in trace.attempts
        if (other.kind, other.currency) == (payment.kind, payment.currency)
        and (other.source_id == payment.source_id or other.amount == payment.amount)
    )
    live = [other for other in alike if other.state in (State.SETTLED, State.PARTIALLY_RETURNED, State.CONFLICT, *OPEN)]
    is_paid_once = payment.kind in payment.source.rules.paid_once
    return max(live, key=lambda other: other.state in PAID, default=None) if is_paid_once else None


def _with_other_attempt(trace: Trace, finding: Finding) -> Finding:
    if not (other := retried(trace)):
        return finding
    advice = (
        _("Another attempt under this external id was paid. Do not try again.")
        if other.state in PAID
        else _("Another attempt under this external id has no outcome yet. Do not try again.")
    )
    return replace(finding, advice=advice, link=reverse("payment", args=[other.pk]), link_text=_("Open that attempt"))


def _trouble(trace: Trace) -> Iterator[Finding]:
    payment = trace.payment
    if trace.is_disputed:
        yield _dispute(trace)
    if Flag.PAID_TWICE in payment.flags:
        yield Finding(
            "bad",
            _("Paid twice: more than one payment settled under this external id."),
            _("Compare the attempts. If only one was meant, the other has to be returned."),
            "#attempts",
            _("Compare the attempts"),
        )
    if runs := trace.failed_runs:
        names = sorted({run.handler.name for run in runs})
        advice = ngettext(
            "%(names)s gave up, so our own system may not know of this. An operator can reprocess it.",
            "%(names)s gave up, so our own systems may not know of this. An operator can reprocess them.",
            len(names),
        )
        every = rows_url("runs", payment=payment.pk, status="failed")
        yield Finding(
            "bad",
            _("Paid, but our own handler failed.") if payment.state == State.SETTLED else _("Our own handler failed."),
            advice % {"names": ", ".join(names)},
            every if runs[1:] else reverse("run", args=[runs[0].pk]),
            _("See what failed"),
        )
    elif runs := trace.retrying_runs:
        is_paid = payment.state == State.SETTLED
        yield Finding(
            "warn",
            _("Paid, but our own handler is still trying.") if is_paid else _("Our own handler is still trying."),
            _("%(name)s failed and will try again by itself. Our own system may not know of this yet.")
            % {"name": runs[0].handler.name},
            reverse("run", args=[runs[0].pk]),
            _("See what failed"),
        )
    if payment.dispute == Dispute.LOST and not payment.returned:
        yield Finding(
            "bad", _("The dispute was lost."), _("No refund has been reported yet. Do not refund it yourself.")
        )


def _dispute(trace: Trace) -> Finding:
    payment = trace.payment
    headline = _("Disputed by the payer (MED).")
    if payment.blocked:
        blocked = formats.money(payment.blocked, payment.currency)
        headline = _("Disputed by the payer (MED): %(blocked)s is blocked.") % {"blocked": blocked}
    if payment.dispute == Dispute.DEFENDED:
        return Finding("warn", headline, _("Our defence is in. Wait for the decision, and do not refund it yourself."))
    if not payment.deadline:
        advice = _("The provider gave no deadline. Send it a defence by %(when)s, which is our estimate.")
    elif payment.deadline < trace.now:
        advice = _("The deadline for a defence passed on %(when)s. Ask the provider whether it still takes one.")
    else:
        advice = _("Send the provider a defence by %(when)s. Do not refund it yourself.")
    evidence = reverse("payment-evidence", args=[payment.pk])
    return Finding("bad", headline, advice % {"when": formats.when(trace.deadline)}, evidence, _("Evidence sheet"))


def _remarks(payment: Payment) -> Iterator[Finding]:
    remarks = {
        Flag.REVERSED: (
            _("The provider changed its answer."),
            _("It reported both success and failure, and the later one counts. Check what was done on the first."),
        ),
        Flag.UNCONFIRMED: (
            _("A refund may have been made."),
            _("The provider's word for it can also mean that the money was released. It is not counted as returned."),
        ),
        Flag.INCOMPLETE: (
            _("The webhook of its settlement never came."),
            _("A return or a dispute shows that it settled. Ask the provider to replay the event."),
        ),
    }
    if payment.dispute == Dispute.WON:
        yield Finding("ok", _("It was disputed (MED), and we won."), _("The payer's claim was turned down."))
    elif payment.dispute == Dispute.LOST and payment.returned:
        yield Finding("bad", _("It was disputed (MED), and we lost."), _("The provider refunded the payer."))
    elif payment.dispute == Dispute.CLOSED:
        yield Finding("warn", _("Its dispute (MED) closed with no result."), _("Ask the provider who won."))
    yield from (Finding("warn", *remarks[Flag(flag)]) for flag in payment.flags if flag in remarks)
    if Flag.RECORDED_BY_HAND in payment.flags:
        yield Finding("info", _("This outcome was recorded by hand."), _("No handler ran because of it."))
    if payment.kind in MIRRORS:
        yield Finding("neutral", _("It mirrors another movement."), _("It is left out of totals and reconciliations."))
