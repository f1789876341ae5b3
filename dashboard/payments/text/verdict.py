"""Where a payment is and what to do about it, most urgent first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from dashboard.common import badges, formats
from dashboard.common.links import rows_url
from dashboard.expectations.text import answer
from dashboard.payments.text.outcomes import denial, is_confirmed, who_recorded
from dashboard.payments.text.reasons import PROVIDER, reason_for, reason_words
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.wording import SIBLINGS, situation, wording
from ingest.rules.facts import MIRRORS, PAID, Dispute, Flag, State
from ingest.rules.lifecycle import Conflict
from ingest.rules.origins import Origin

CONFLICTS: dict[str, Any] = {
    Conflict.OUTCOME_OUTDATED: gettext_lazy("A rebuild has since changed the amounts that it rested on."),
    Conflict.ENDINGS: gettext_lazy("The provider said both that it settled and that it failed."),
    Conflict.AMOUNTS: gettext_lazy("The provider settled it with two different amounts."),
    Conflict.DIRECTIONS: gettext_lazy("The provider settled it both as money in and as money out."),
    Conflict.RETURN_AMOUNTS: gettext_lazy("The provider gave two amounts for one return."),
    Conflict.OVER_RETURNED: gettext_lazy("More came back than was paid."),
    Conflict.RETURN_DIRECTION: gettext_lazy("A return was credited on a payment that came in."),
}


@dataclass(frozen=True)
class Finding:
    tone: str
    headline: str
    advice: str = ""
    link: str = ""
    link_text: str = ""


def findings(trace: Trace) -> list[Finding]:
    """The first is the verdict. Trouble with a payment that settled comes before the news that it did."""
    payment, state, trouble = trace.payment, _state(trace), list(_trouble(trace))
    return [*([*trouble, state] if payment.state == State.SETTLED else [state, *trouble]), *_remarks(trace)]


def figures(trace: Trace) -> dict[str, str]:
    """The values for the placeholders of a verdict or a reply."""
    payment = trace.payment
    return {
        "amount": formats.money(payment.amount, payment.currency),
        "returned": formats.money(payment.returned, payment.currency),
        "when": formats.when((payment.state in PAID and payment.settled_at) or payment.changed_at),
        "length": formats.duration(trace.now - payment.changed_at),
    }


def _state(trace: Trace) -> Finding:
    payment, sibling = trace.payment, trace.sibling
    now_in, given = situation(payment, trace.now), trace.masker.text(trace.reason)
    reason = reason_for(trace.reason, payment.source.rules)
    if reason:
        rejection = _("Rejected because %(reason)s (%(code)s).") % {"reason": reason.words, "code": given}
    elif given:
        rejection = _("Rejected. The provider says: “%(words)s”.") % {"words": given}
    else:
        rejection = _("Failed, with no reason given.")
    values = figures(trace) | {
        "rejection": rejection,
        "remedy": reason.advice if reason else PROVIDER,
        "conflict": _conflict(trace),
    }
    row = wording(now_in, payment.direction)
    if advice := payment.source.rules.advice.get(now_in):
        row = row._replace(advice=_(advice).replace("%", "%%"))
    advice = SIBLINGS[sibling.relation][0] if sibling else row.advice % values
    if trace.waiting and now_in != State.CONFLICT:
        advice = ""  # Such as "It is safe to try again", while a colleague says that it was paid.
    if given and now_in not in (State.FAILED, State.CONFLICT, "paid_outside"):
        why = _("Reason: %(reason)s.") % {"reason": reason_words(trace.reason, trace.masker.text, payment.source.rules)}
        advice = f"{why} {advice}"
    tone = "warn" if now_in == "overdue" else badges.tone_of(payment.state)
    link = (reverse("payment", args=[sibling.payment.pk]), _("Open that payment")) if sibling else ()
    return Finding(tone, row.headline % values, str(advice).strip(), *link)


def _conflict(trace: Trace) -> str:
    conflict = trace.payment.conflict
    cause = denial(trace) if conflict == Conflict.OUTCOME_DENIED else CONFLICTS.get(conflict, "")
    return f"{who_recorded(trace)} {cause}"


def _trouble(trace: Trace) -> Iterator[Finding]:
    payment = trace.payment
    if Flag.SANDBOX in payment.flags:
        yield Finding(
            "warn", _("This is a test: no real money moved."), _("It comes from the provider's test environment.")
        )
    if trace.is_unannounced:
        yield Finding(
            "bad",
            _("Our own system did not announce this payout."),
            _("Find out who asked for it. The provider's API key may be stolen."),
        )
    if trace.unmet:
        link = reverse("expectation", args=[trace.unmet.pk])
        yield Finding("bad", answer(trace.unmet, trace.now).headline, "", link, _("Open the expectation"))
    if trace.waiting:
        yield Finding(
            "warn",
            _("An outcome by hand is waiting for a second person."),
            _("It contradicts the provider. Do not resend or refund until it is approved or declined."),
            "#proposal",
            _("See the outcome"),
        )
    if trace.is_disputed:
        yield _dispute(trace)
    if Flag.PAID_TWICE in payment.flags and trace.only_shares_its_id:
        yield Finding(
            "warn",
            _("Paid, and other payments settled under the same external id."),
            _("They went to someone else. Check that the id was meant to be used again."),
            "#attempts",
            _("Compare the attempts"),
        )
    elif Flag.PAID_TWICE in payment.flags:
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
    if payment.dispute == Dispute.LOST and (payment.blocked or not payment.returned):
        yield Finding(
            "bad", _("The dispute was lost."), _("No refund has been reported yet. Do not refund it yourself.")
        )


def _dispute(trace: Trace) -> Finding:
    payment = trace.payment
    procedure = {"procedure": trace.dispute_procedure}
    headline = _("Disputed by the payer (%(procedure)s).") % procedure
    if payment.blocked:
        blocked = formats.money(payment.blocked, payment.currency)
        headline = _("Disputed by the payer (%(procedure)s): %(blocked)s is blocked.") % (
            procedure | {"blocked": blocked}
        )
    if payment.dispute == Dispute.DEFENDED:
        return Finding("warn", headline, _("Our defence is in. Wait for the decision, and do not refund it yourself."))
    if not payment.deadline:
        advice = _("The provider gave no deadline. Send it a defence by %(when)s, which is our estimate.")
    elif payment.deadline < trace.now:
        advice = _("The deadline for a defence passed on %(when)s. Ask the provider whether it still takes one.")
    else:
        advice = _("Send the provider a defence by %(when)s. Do not refund it yourself.")
    file = reverse("dispute", args=[payment.pk])
    return Finding("bad", headline, advice % {"when": formats.when(trace.deadline)}, file, _("The dispute's file"))


def _remarks(trace: Trace) -> Iterator[Finding]:
    payment, procedure = trace.payment, {"procedure": trace.dispute_procedure}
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
        yield Finding(
            "ok", _("It was disputed (%(procedure)s), and we won.") % procedure, _("The payer's claim was turned down.")
        )
    elif payment.dispute == Dispute.LOST and payment.returned and not payment.blocked:
        yield Finding(
            "bad", _("It was disputed (%(procedure)s), and we lost.") % procedure, _("The provider refunded the payer.")
        )
    elif payment.dispute == Dispute.CLOSED:
        yield Finding(
            "warn", _("Its dispute (%(procedure)s) closed with no result.") % procedure, _("Ask the provider who won.")
        )
    yield from (Finding("warn", *remarks[Flag(flag)]) for flag in payment.flags if flag in remarks)
    if Flag.RECORDED_BY_HAND in payment.flags and payment.state != State.CONFLICT:
        since = (
            _("The provider has since confirmed it.")
            if is_confirmed(trace)
            else _("Only handlers of changes were told.")
        )
        yield Finding("info", _("This outcome was recorded by hand."), f"{who_recorded(trace)} {since}")
    if all(entry.facts.origin == Origin.IMPORT for entry in trace.entries) and trace.entries:
        yield Finding("info", _("It is known only from imported history."), _("No signature was checked."))
    if payment.kind in MIRRORS:
        yield Finding("neutral", _("It mirrors another movement."), _("It is left out of totals and reconciliations."))
