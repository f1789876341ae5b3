"""An expectation in words."""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from dashboard.common import badges, formats
from ingest.models.expectations import Expectation
from ingest.rules.expectations import Status
from ingest.rules.facts import Direction

STATUSES: dict[Status, tuple[Any, str]] = {
    Status.WAITING: (pgettext_lazy("expectation", "Waiting"), "info"),
    Status.OVERDUE: (pgettext_lazy("expectation", "Overdue"), "warn"),
    Status.DIFFERS: (pgettext_lazy("expectation", "Differs"), "bad"),
    Status.FAILED: (pgettext_lazy("expectation", "Failed"), "bad"),
    Status.MET: (pgettext_lazy("expectation", "Met"), "ok"),
    Status.CANCELLED: (pgettext_lazy("expectation", "Cancelled"), "neutral"),
}
STATUS_WORDS = {str(status): word for status, (word, _tone) in STATUSES.items()}


class Answer(NamedTuple):
    expectation: Expectation
    status: Status
    tone: str
    headline: str
    advice: str


def status_badge(status: Status) -> str:
    word, tone = STATUSES[status]
    return badges.badge(status, str(word), tone)


def answer(expectation: Expectation, now: datetime) -> Answer:
    status, payment = expectation.status_at(now), expectation.payment
    words = {
        "asked": formats.when(expectation.created_at),
        "due": formats.when(expectation.due_at),
        "amount": formats.money(expectation.amount, expectation.currency),
        "paid": payment and formats.money(payment.amount, payment.currency),
        "state": payment and badges.word(payment.state),
        "cancelled": formats.when(expectation.cancelled_at),
    }
    headline, advice = _wording(expectation, status)
    return Answer(expectation, status, STATUSES[status][1], headline % words, advice % words)


def _wording(expectation: Expectation, status: Status) -> tuple[str, str]:
    payment, is_out = expectation.payment, expectation.direction == Direction.OUT
    match status:
        case Status.MET:
            return _("The payment of %(amount)s settled as expected."), _("Its state now: %(state)s.")
        case Status.CANCELLED:
            return _("This expectation was cancelled on %(cancelled)s."), _("That does not cancel a payment.")
        case Status.FAILED:
            return _("Every attempt at this payment of %(amount)s has failed."), _("A new attempt can still meet it.")
        case Status.DIFFERS:
            advice = _("Find out which is right. Cancel the expectation once the difference is dealt with.")
            if payment and payment.direction == expectation.direction:
                return _("We expected %(amount)s, and %(paid)s settled."), advice
            if is_out:
                return _("We expected to pay %(amount)s, and %(paid)s came in instead."), advice
            return _("We expected to receive %(amount)s, and %(paid)s went out instead."), advice
    if payment:
        headline = _("The provider has told us of this payment, but not that it settled. State: %(state)s.")
    elif is_out:
        headline = _("We asked for this payout on %(asked)s, and have heard nothing.")
    else:
        headline = _("We have expected this payment since %(asked)s, and have heard nothing.")
    due = _("%(amount)s was due by %(due)s.") if status == Status.OVERDUE else _("%(amount)s is due by %(due)s.")
    caution = _("Do not resend: it may have been paid.") if is_out else _("That is not proof that nothing was paid.")
    return headline, due if payment and not is_out else f"{due} {caution}"
