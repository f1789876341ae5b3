"""The words for a reconciliation's codes."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from dashboard.common import badges, formats
from dashboard.reconciliations.text.reading import problem
from ingest.actions.reconciliation.manual_matches import Likeness
from ingest.models.reconciliations import Line, Reconciliation
from ingest.rules.matching import ROUNDING, Hint, Outcome

HINTS: dict[str, Any] = {
    Hint.DISCARDED_ID: _(
        "The provider silently discards an external id with these characters or this length, so no payment can have it."
    ),
    Hint.BEFORE_FIRST_DELIVERY: _("It is dated before the source's first delivery, so no webhook may have come."),
    Hint.OTHER_CURRENCY: _("The payments with this external id are in another currency."),
    Hint.SETTLED_LATER: _("A payment settled after the end of the period."),
    Hint.LINKED: _("It includes a payment that was linked by hand."),
}

OUTCOMES: dict[str, Any] = {
    Outcome.UNREADABLE: _("The row's id or amount cannot be read."),
    Outcome.UNREFERENCED: _("It settled in the period, and has no external id."),
    Outcome.ONLY_AT_PROVIDER: _("It settled in the period, and is not in the file."),
    Outcome.ONLY_IN_LEDGER: _("No payment has this external id."),
    Outcome.CONFLICT: _("The provider's events do not give one amount."),
    Outcome.PENDING: _("Nothing has settled, and an attempt is open."),
    Outcome.FAILED: _("Nothing settled, and no attempt is open."),
    Outcome.MATCHED: _("The file and the provider agree."),
    Outcome.RETURNED: _("It would match, but money was returned."),
    Outcome.PAID_TWICE: _("More payments settled than the file has rows."),
    Outcome.AMOUNT_DIFFERS: _("Another amount settled."),
}

LIKENESSES: dict[str, Any] = {
    Likeness.PROVIDER_ID: _("The row has its E2E or transaction id"),
    Likeness.CASE: _("The same id in another case"),
    Likeness.ZEROS: _("The same id but for leading zeros"),
    Likeness.AMOUNT: _("No external id, and the same amount"),
}


def remarks(line: Line) -> list[str]:
    return [*(problem(**one) for one in line.problems or ()), *(str(HINTS[hint]) for hint in line.hints)]


def step(name: str) -> str:
    """A step of the bridge."""
    return str(_("Rounding")) if name == ROUNDING else badges.word(name)


def period(reconciliation: Reconciliation) -> str:
    since, until = reconciliation.since, reconciliation.until
    days = {"first": formats.day(reconciliation.first_day), "last": formats.day(reconciliation.last_day)}
    if since and until:
        sentence = _("Period: %(first)s to %(last)s, in local days by settlement time. Later movements are left out.")
    elif since:
        sentence = _("Period: from %(first)s, in local days by settlement time.")
    elif until:
        sentence = _("Period: up to %(last)s, in local days by settlement time. Later movements are left out.")
    elif reconciliation.first_day:
        sentence = _(
            "Period: %(first)s to %(last)s, from the file's dates, in local days by settlement time. Rows are compared"
            " with their payments of any day."
        )
    elif not reconciliation.reading["has_amounts"]:
        sentence = _("No period: only the ids in the list were looked up.")
    else:
        sentence = _("No period, and the file has no dates: every settled payment was compared.")
    return sentence % days
