"""The words for a reconciliation's codes."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _

from dashboard.common import badges, formats
from ingest.actions.reconciliation.manual_matches import Likeness
from ingest.models.reconciliations import Line, Reconciliation
from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.limits import Cause
from ingest.rules.ledger.rows import Flaw, Skip
from ingest.rules.masking import mask_text
from ingest.rules.matching import ROUNDING, Hint, Outcome

CAUSES: dict[str, Any] = {
    Cause.TOO_LARGE: _("The file is larger than the limit of %(limit)s MB. Export a shorter period."),
    Cause.UNPACKS_HUGE: _("The file unpacks to more than its limit of %(limit)s MB. Save it as CSV, or split it."),
    Cause.TOO_MANY_ROWS: _("The file goes past the limit of %(limit)s rows. Export a shorter period."),
    Cause.TOO_MANY_CELLS: _("A sheet goes past the limit of %(limit)s cells. Delete the columns that are not needed."),
    Cause.NOT_A_TABLE: _("The file is damaged, or is not CSV, TSV, XLSX, XLS or ODS. Export it again."),
    Cause.PASSWORD: _("The workbook is protected by a password. Save a copy without one."),
    Cause.BROKEN_QUOTE: _("Line %(line)s opens a quotation mark that is never closed. Remove or close it."),
    Cause.EMPTY: _("The file is empty: it has no rows to reconcile."),
    Cause.NO_SUCH_SHEET: _("There is no sheet “%(sheet)s”. The sheets are: %(sheets)s."),
    Cause.REPEATED_SHEET: _(
        "The sheets “%(other)s” and “%(sheet)s” hold mostly the same ids, which would count twice. Choose the sheets"
        " to read."
    ),
    Cause.NO_SUCH_COLUMN: _("There is no column “%(column)s”. The header has: %(columns)s."),
    Cause.NO_ID_COLUMN: _(
        "No column is named external id, ID externo or referencia externa. Choose the column of ids. The header has:"
        " %(columns)s."
    ),
    Cause.NO_AMOUNT_COLUMN: _(
        "No column is named amount, valor or monto. Choose the column of amounts. The header has: %(columns)s."
    ),
    Cause.AMBIGUOUS_COLUMN: _("Several columns could be the one for “%(role)s”: %(columns)s. Choose one."),
    Cause.AMBIGUOUS_NUMBERS: _(
        "The amount %(value)s on line %(line)s has two readings, and no other amount says whether its mark is for"
        " thousands or for decimals. Choose the locale."
    ),
    Cause.MIXED_NUMBERS: _(
        "The amounts mix two formats: %(value)s on line %(line)s, and %(other)s on line %(other_line)s. Correct the"
        " file, or choose the locale."
    ),
    Cause.KEEPS_FAILING: _("The worker stopped three times on this file. Its log says why; memory may have run out."),
}

FLAWS: dict[str, Any] = {
    Flaw.NO_ID: _("%(place)s has no external id."),
    Flaw.RUINED_ID: _("%(place)s holds “%(value)s”, an id that Excel has ruined. Export the column again, as text."),
    Flaw.BAD_ID: _("%(place)s holds “%(value)s”, which is not an id."),
    Flaw.NO_AMOUNT: _("%(place)s has no amount."),
    Flaw.BAD_AMOUNT: _("%(place)s holds “%(value)s”, which is not an amount."),
    Flaw.OTHER_FORMAT: _("%(place)s holds “%(value)s”, which does not fit the column's number format."),
    Flaw.BAD_CURRENCY: _("%(place)s holds “%(value)s”, which is not a currency, or not the one of the amount."),
    Flaw.EXTRA_CELLS: _("%(place)s is in a row with more cells than the header. A comma may need quotation marks."),
}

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

SKIPS: dict[str, Any] = {
    Skip.BLANK: _("Blank"),
    Skip.TITLE: _("Above the header"),
    Skip.HEADER: _("Header"),
    Skip.TOTAL: _("Total or balance"),
    Skip.TEXT: _("Text with no id or amount"),
    Skip.OTHER_SHEET: _("On sheets that were not read"),
}

ROLES: dict[str, Any] = {
    Role.ID: _("External id"),
    Role.AMOUNT: _("Amount"),
    Role.CURRENCY: _("Currency"),
    Role.DATE: _("Date"),
    Role.DEBIT: _("Debit"),
    Role.CREDIT: _("Credit"),
    Role.SIDE: _("Debit or credit mark"),
    Role.END_TO_END_ID: _("E2E id"),
}

LIKENESSES: dict[str, Any] = {
    Likeness.PROVIDER_ID: _("The row has its E2E or transaction id"),
    Likeness.CASE: _("The same id in another case"),
    Likeness.ZEROS: _("The same id but for leading zeros"),
    Likeness.AMOUNT: _("No external id, and the same amount"),
}


def refusal(cause: str, details: Mapping[str, Any]) -> str:
    shown = {name: mask_text(str(value)) or formats.UNKNOWN for name, value in details.items()}
    if "limit" in details:
        shown["limit"] = formats.number(details["limit"])
    if "role" in details:
        shown["role"] = str(ROLES[details["role"]])
    return CAUSES[cause] % shown


def problem(sheet: str, line: int, column: str, value: str, flaw: str) -> str:
    cell = f"{mask_text(sheet)}!{column}{line}" if sheet else f"{column}{line}"
    place = _("Cell %(cell)s (line %(line)s)") % {"cell": cell, "line": line}
    return FLAWS[flaw] % {"place": place, "value": mask_text(value)}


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


def reading(stored: Mapping[str, Any]) -> str:
    counts = {name: formats.number(count) for name, count in stored.items() if type(count) is int}
    return _("Rows in the file: %(total)s. Read: %(read)s. Unreadable: %(unreadable)s. Skipped: %(skipped)s.") % counts
