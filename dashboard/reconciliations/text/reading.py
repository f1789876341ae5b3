"""The words for how a ledger file was read, and for what could not be."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from babel.numbers import format_decimal
from django.utils.translation import gettext_lazy as _

from dashboard.common import formats
from ingest.rules.ledger.checks import Kind
from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.limits import Cause
from ingest.rules.ledger.periods import Basis, Suggestion
from ingest.rules.ledger.rows import Flaw
from ingest.rules.ledger.skipping import Skip
from ingest.rules.ledger.words import Meaning, Topic
from ingest.rules.masking import mask_text

CAUSES: dict[str, Any] = {
    Cause.TOO_LARGE: _("The file is larger than the limit of %(limit)s MB. Export a shorter period."),
    Cause.UNPACKS_HUGE: _("The file unpacks to more than its limit of %(limit)s MB. Save it as CSV, or split it."),
    Cause.TOO_MANY_ROWS: _("The file goes past the limit of %(limit)s rows. Export a shorter period."),
    Cause.TOO_MANY_CELLS: _(
        "The workbook goes past the limit of %(limit)s cells. Delete the sheets and columns that are not needed."
    ),
    Cause.ROW_TOO_LONG: _("Line %(line)s is too long to be a row of a table. Export the file again."),
    Cause.CNAB: _(
        "This is a CNAB %(layout)s file, which is not read. Export the bank's statement as OFX or CSV instead."
    ),
    Cause.CUT_SHORT: _("The OFX file ends before its statement does. Download it again."),
    Cause.NOT_A_TABLE: _("The file is damaged, or is not CSV, TSV, XLSX, XLS or ODS, nor OFX. Export it again."),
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
        "No column is named external id, ID externo or referencia externa. Choose the column of ids, or none if this"
        " is a bank's statement. The header has: %(columns)s."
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
    Flaw.UNKNOWN_SIDE: _("%(place)s holds “%(value)s”, which is not known as a debit or a credit. Say which it is."),
    Flaw.UNKNOWN_TYPE: _(
        "%(place)s holds “%(value)s”, a type that may add to the other rows of its id or take from them. Say which."
    ),
    Flaw.UNKNOWN_STATUS: _("%(place)s holds “%(value)s”, a status that is not known. Say whether the row counts."),
    Flaw.MAYBE_FOOTER: _(
        "%(place)s is in the row “%(value)s”, which may be a total or a footer. Say whether it counts."
    ),
}


SKIPS: dict[str, Any] = {
    Skip.BLANK: _("Blank"),
    Skip.TITLE: _("Above the header"),
    Skip.HEADER: _("Header"),
    Skip.TOTAL: _("Total or balance"),
    Skip.TEXT: _("Text with no id or amount"),
    Skip.OTHER_SHEET: _("On sheets that were not read"),
    Skip.CHOSEN: _("Skipped by choice"),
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
    Role.STATUS: _("Status"),
    Role.TYPE: _("Type"),
    Role.MEMO: _("Description"),
    Role.BALANCE: _("Running balance"),
}

TOPICS: dict[str, Any] = {Topic.SIDE: _("Side or type"), Topic.STATUS: _("Status"), Topic.ROW: _("Row")}

MEANINGS: dict[str, Any] = {
    Meaning.CREDIT: _("A credit"),
    Meaning.DEBIT: _("A debit"),
    Meaning.REVERSAL: _("A reversal: take it away"),
    Meaning.ENTRY: _("It counts as written"),
    Meaning.VOID: _("Cancelled or unpaid: expect no money"),
    Meaning.SKIP: _("Skip these rows"),
}

# By the check's kind, and whether it agrees.
CHECKS: dict[tuple[str, bool], Any] = {
    (Kind.TOTAL, True): _("The total on line %(line)s, %(stated)s, agrees with the rows."),
    (Kind.TOTAL, False): _("The total on line %(line)s is %(stated)s, but the rows add up to %(found)s."),
    (Kind.COUNT, True): _("The count on line %(line)s, %(stated)s, agrees with the rows."),
    (Kind.COUNT, False): _("The count on line %(line)s is %(stated)s, but the number of rows is %(found)s."),
    (Kind.BALANCE, True): _("The balances follow from the rows, up to %(stated)s on line %(line)s."),
    (Kind.BALANCE, False): _("The balance on line %(line)s is %(stated)s, but the rows lead to %(found)s."),
}
AGREEING_CHECKS_SHOWN = 3

PERIODS: dict[str, Any] = {
    Basis.STATED: _("The file states its own period."),
    Basis.MONTHS: _(
        "The rows run from %(first)s to %(last)s. Whole months are suggested, so that a payment that is missing at"
        " either end is found."
    ),
    Basis.DAYS: _("The rows run from %(first)s to %(last)s. Widen the period if the file should cover more days."),
    Basis.DOUBTFUL: _(
        "The dates look wrong: they run from %(first)s (line %(first_line)s) to %(last)s (line %(last_line)s). Check"
        " those rows and the column of dates, and give the period yourself."
    ),
    Basis.UNDATED: _("The file has no dates. Give the days that it should cover."),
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


def checks(stored: Mapping[str, Any], agreeing: bool) -> list[str]:
    """What the file's own totals, counts and balances say of its rows. Older results have none."""
    sentences = []
    for check in stored.get("checks", ()):
        if check["agrees"] == agreeing:
            figures = {name: _figure(check[name]) for name in ("stated", "found")}
            sentence = CHECKS[check["kind"], agreeing] % (figures | {"line": formats.number(check["line"])})
            sentences.append(f"{mask_text(check['sheet'])}: {sentence}" if len(stored["sheets"]) > 1 else sentence)
    return sentences[-AGREEING_CHECKS_SHOWN:] if agreeing else sentences


def _figure(text: str) -> str:
    return amount(Decimal(text), "") if "." in text else formats.number(int(text))


def amount(value: Decimal | None, currency: str) -> str:
    """With its cents, also where the file names no currency."""
    if currency or value is None:
        return formats.money(value, currency)
    return format_decimal(value, "#,##0.00####", formats.locale())


def period(suggestion: Suggestion) -> str:
    details: dict[str, str] = {}
    for end, row in zip(("first", "last"), suggestion.ends or (), strict=False):
        details |= {end: formats.day(row.day), f"{end}_line": formats.number(row.line)}
    return PERIODS[suggestion.basis] % details


def for_page(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The context of _reading.html."""
    return {
        "counts": counts(stored),
        "failed_checks": checks(stored, agreeing=False),
        "passed_checks": checks(stored, agreeing=True),
        "words": [(word["text"], MEANINGS[word["meaning"]], word["rows"]) for word in stored.get("words", ())],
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
    if words := stored.get("words"):
        yield "Words: " + ", ".join(f"{word['text']} = {word['meaning']}" for word in words)
    yield from checks(stored, agreeing=True)
    yield from (f"Warning: {sentence}" for sentence in checks(stored, agreeing=False))
