"""The words for how a ledger file was read, and for what could not be."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _

from dashboard.common import formats
from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.limits import Cause
from ingest.rules.ledger.rows import Flaw, Skip
from ingest.rules.masking import mask_text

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


def counts(stored: Mapping[str, Any]) -> str:
    numbers = {name: formats.number(count) for name, count in stored.items() if type(count) is int}
    return _("Rows in the file: %(total)s. Read: %(read)s. Unreadable: %(unreadable)s. Skipped: %(skipped)s.") % numbers


def for_page(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The context of _reading.html."""
    return {
        "counts": counts(stored),
        "skips": [(SKIPS[reason], count) for reason, count in stored["skipped_by_reason"].items()],
        "sheets": [
            (sheet["name"], [(ROLES[role], name) for role, name in sheet["columns"].items()])
            for sheet in stored["sheets"]
        ],
    }


def for_terminal(stored: Mapping[str, Any]) -> Iterator[str]:
    yield counts(stored)
    for sheet in stored["sheets"]:
        columns = ", ".join(f"{role} = {name}" for role, name in sheet["columns"].items())
        yield f"Columns of {sheet['name']}: {columns}" if sheet["name"] else f"Columns: {columns}"
