"""The words for a reconciliation's codes."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext, pgettext_lazy

from dashboard.common import badges, formats
from dashboard.reconciliations.text.reading import problem
from ingest.actions.reconciliation.candidates import Likeness
from ingest.models.reconciliations import Line, Reconciliation, Standing
from ingest.rules.bridge import ROUNDING
from ingest.rules.matching import Hint, Outcome
from ingest.rules.sides import MoneyIn

LONGEST_LIKELY_PERIOD = 100  # Days.

HINTS: dict[str, Any] = {
    Hint.DISCARDED_ID: _(
        "The provider silently discards an external id with these characters or this length, so no payment can have it."
    ),
    Hint.BEFORE_FIRST_DELIVERY: _("It is dated before the source's first delivery, so no webhook may have come."),
    Hint.OTHER_CURRENCY: _("The payments with this external id are in another currency."),
    Hint.SETTLED_LATER: _("A payment settled after the end of the period."),
    Hint.NO_CURRENCY: _("The row names no currency, and the sources have several."),
    Hint.MOVED_EARLIER: _("Its money moved on %(day)s, before the period."),
    Hint.RETURN_ONLY: _("What moved in the period is a return of an earlier payment."),
    Hint.REVERSED: _("A settlement was reversed."),
    Hint.CANCELLED: _("The file calls a row cancelled, failed or unpaid, so that row expects nothing."),
    Hint.NO_SIDE: _("The file calls it a reversal and gives it no side, so its direction is not checked."),
    Hint.SEVERAL_SETTLED: _("Several payments settled under this id. Check that each was meant."),
    Hint.REPEATED_ROW: _("The file has this id more than once with the same amount."),
    Hint.LINK_UNUSED: _("A link by hand was not followed, because another row names that payment."),
    Hint.BY_OTHER_ID: _("Its payment was found by an E2E id or another id in the row."),
    Hint.BY_AMOUNT: _("A weaker match: by amount, direction and day alone."),
    Hint.LINKED: _("It includes a payment that was linked by hand."),
}

OUTCOMES: dict[str, Any] = {
    Outcome.UNREADABLE: _("The row's id or amount cannot be read."),
    Outcome.UNREFERENCED: _("Its money moved in the period, and it has no external id."),
    Outcome.ONLY_AT_PROVIDER: _("Its money moved in the period, and it is not in the file."),
    Outcome.ONLY_IN_LEDGER: _("No payment was found for this row."),
    Outcome.CONFLICT: _("The provider's events do not give one amount."),
    Outcome.OTHER_PERIOD: _("Its money moved before the period, and none moved in it."),
    Outcome.WRONG_DIRECTION: _("The amount agrees, but the file has it on the wrong side."),
    Outcome.PENDING: _("Nothing has settled, and an attempt is open."),
    Outcome.FAILED: _("Nothing settled, and no attempt is open."),
    Outcome.MATCHED: _("The file and the provider agree."),
    Outcome.RETURNED: _("It would match, but money was returned."),
    Outcome.PAID_TWICE: _("More payments settled than the file has rows."),
    Outcome.AMOUNT_DIFFERS: _("The provider moved another amount."),
}

LIKENESSES: dict[str, Any] = {
    Likeness.PROVIDER_ID: _("The row has its E2E or transaction id"),
    Likeness.CASE: _("The same id in another case"),
    Likeness.ZEROS: _("The same id but for leading zeros"),
    Likeness.PUNCTUATION: _("The same id but for punctuation"),
    Likeness.AMOUNT: _("Not in the file, and the same amount"),
    Likeness.AMOUNT_AND_DAY: _("Only the same amount and day"),
    Likeness.NAMED: _("It has the id that you typed"),
}

STANDINGS: dict[str, tuple[Any, str]] = {
    Standing.OPEN: (pgettext_lazy("difference", "Open"), "warn"),
    Standing.EXPLAINED: (_("Explained"), "info"),
    Standing.OFFSET: (_("Offset"), "ok"),
    Standing.CORRECTED: (_("Corrected by a later file"), "ok"),
}

SIDES: dict[str, Any] = {
    MoneyIn.CREDIT: _("A credit, or a plus, is taken as money in."),
    MoneyIn.DEBIT: _("A debit, or a minus, is taken as money in."),
    MoneyIn.IGNORE: _("Direction was not checked: amounts are compared by size alone."),
}


def remarks(line: Line) -> list[str]:
    hints = (HINTS[hint] % {"day": formats.day(line.moved_on)} for hint in line.hints)
    return [*(problem(**one) for one in line.problems or ()), *hints]


def standing(code: str) -> str:
    word, tone = STANDINGS[code]
    return badges.badge(code, str(word), tone)


def basis(reconciliation: Reconciliation) -> str:
    """How amounts and their sides were taken."""
    if not reconciliation.reading["has_amounts"]:
        return ""
    fees = _("Amounts are after fees.") if reconciliation.choices.net else _("Amounts are before fees.")
    return f"{fees} {SIDES.get(reconciliation.money_in, '')}".strip()


def doubts(reconciliation: Reconciliation) -> list[str]:
    """Why a person should not trust the result as it stands, even if every line matched."""
    found, days = [], reconciliation.days
    if count := reconciliation.left_out:
        text = ngettext(
            "%(count)s payment in the rest of those months is not in the file, and was not compared.",
            "%(count)s payments in the rest of those months are not in the file, and were not compared.",
            count,
        )
        found.append(text % {"count": formats.number(count)} + " " + str(_("Give the period to compare it all.")))
    is_inferred = days.is_bounded and not reconciliation.since and not reconciliation.until
    if is_inferred and (span := (days.last - days.first).days + 1) > LONGEST_LIKELY_PERIOD:
        text = str(_("The file's dates span %(count)s days. Check that they were read correctly, or give the period."))
        found.append(text % {"count": formats.number(span)})
    if not all(check["agrees"] for check in reconciliation.reading.get("checks", ())):
        found.append(str(_("The file's own totals or balances do not agree with the rows that were read.")))
    if reconciliation.reading.get("mixed_signs"):
        found.append(str(_("Payments that went the same way have opposite signs. Say which side is money in.")))
    return found


def step(name: str) -> str:
    """A step of the bridge."""
    return str(_("Rounding")) if name == ROUNDING else badges.word(name)


def period(reconciliation: Reconciliation) -> str:
    since, until = reconciliation.since, reconciliation.until
    days = {"first": formats.day(reconciliation.first_day), "last": formats.day(reconciliation.last_day)}
    if reconciliation.money_in and (since or until):  # Older results, which lack it, went by settlement time.
        days = {"first": formats.day(since) if since else "…", "last": formats.day(until) if until else "…"}
        sentence = _("Period: %(first)s to %(last)s. It compares the money that moved on those local days.")
    elif since and until:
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
