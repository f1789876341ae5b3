"""The statements of an OFX file, version 1 (SGML) or 2 (XML), as sheets.

Banks break the specification freely: dates of zeros, decimal commas, empty and unclosed tags, bare ampersands. So tags
are picked out by name and nothing is validated, which also keeps a large statement out of memory.
"""

import html
import re
from collections.abc import Iterator
from datetime import date
from functools import partial

from ingest.rules.ledger.amounts import figure_of
from ingest.rules.ledger.cells import Cell, Cells
from ingest.rules.ledger.limits import MAX_ROWS, Cause, LedgerRefused
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.ledger.words import Meaning, side_of

START = re.compile(r"OFXHEADER|<OFX[\s>]", re.IGNORECASE)
STATEMENT = re.compile(r"<(?:CC)?STMTRS>", re.IGNORECASE)
ENTRY = re.compile(r"<STMTTRN\s*>", re.IGNORECASE)
END = re.compile(r"</(?:BANKTRANLIST|(?:CC)?STMTRS|OFX)>", re.IGNORECASE)
FIELD = re.compile(r"<([\w.]+)>\s*+(?:<!\[CDATA\[(.{,1000}?)\]\]>|((?>(?:[^<]++|<(?!/?[\w.]+ ?/?>))*)))", re.DOTALL)
MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:(?!0000)([01]\d|2[0-3])([0-5]\d)[\d.]*\s*\[([-+]?\d\d?)[:\]])?")
NEGATIVE = re.compile(r"<TRNAMT>\s*-", re.IGNORECASE)
AMOUNT = re.compile(r"<TRNAMT>", re.IGNORECASE)
DEBITS = {"DEBIT", "PAYMENT", "FEE", "SRVCHG", "CHECK", "ATM", "POS", "CASH", "DIRECTDEBIT", "REPEATPMT"}
HEADER = ["DTPOSTED", "TRNAMT", "MEMO", "CURDEF", "FITID", "CHECKNUM", "REFNUM"]
COLUMNS = {"id": "-", "date": "DTPOSTED", "amount": "TRNAMT", "memo": "MEMO", "currency": "CURDEF"}
LONGEST_PART = 20_000  # Of the text of one entry, or around the entries.


def open_ofx(text: str) -> list[Sheet]:
    """A sheet for each account."""
    if _count(ENTRY, text, 0, len(text)) > MAX_ROWS:
        raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
    starts = [found.start() for found in STATEMENT.finditer(text)] or [0]
    sheets: list[Sheet] = []
    line, counted = 1, 0
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=True):
        if not (first := ENTRY.search(text, start, stop)):
            continue
        if not (end := END.search(text, first.start(), stop)) or ENTRY.search(text, end.end(), stop):
            raise LedgerRefused(Cause.CUT_SHORT)
        if _count(AMOUNT, text, start, end.start()) > _count(ENTRY, text, start, end.start()):
            raise LedgerRefused(Cause.NOT_A_TABLE)  # An entry has lost its opening tag, and would be passed over.
        line, counted = line + text.count("\n", counted, start), start
        about = _fields(text, start, first.start())
        since, until = _day(about.get("DTSTART", "")), _day(about.get("DTEND", ""))
        sheets.append(
            Sheet(
                f"{len(sheets) + 1} ({about.get('ACCTID', '')[-4:]})" if len(starts) > 1 else "",
                partial(_rows, text, start, end.start(), line, about.get("CURDEF", "")),
                header=HEADER,
                columns=COLUMNS,
                bank=about.get("BANKID", "").lstrip("0") or "ofx",
                period=(since, until) if since and until else None,
                closing_balance=_closing_balance(text, end.start(), stop, until),
            )
        )
    if not sheets:
        raise LedgerRefused(Cause.EMPTY)
    return sheets


def _count(tag: re.Pattern[str], text: str, start: int, stop: int) -> int:
    return sum(1 for _ in tag.finditer(text, start, stop))


def _rows(text: str, start: int, stop: int, line: int, currency: str) -> Iterator[tuple[int, Cells]]:
    is_signed = NEGATIVE.search(text, start, stop)
    entry = ENTRY.search(text, start, stop)
    while entry:
        following = ENTRY.search(text, entry.end(), stop)
        line, start = line + text.count("\n", start, entry.start()), entry.start()
        fields = _fields(text, entry.end(), following.start() if following else stop)
        amount = _amount(fields.get("TRNAMT", ""))
        if not is_signed and isinstance(amount, float) and _is_debit(fields.get("TRNTYPE", "")):
            amount = -amount
        memo = " ".join(filter(None, dict.fromkeys([fields.get("NAME"), fields.get("MEMO")])))
        # Under CURRENCY the amount is in that currency. Under ORIGCURRENCY it has been converted already.
        own = fields.get("CURSYM", currency) if "CURRENCY" in fields else currency
        day = _moment(fields.get("DTPOSTED", "")) or _moment(fields.get("DTUSER", ""))
        yield line, [day, amount, memo, own, *(fields.get(name, "") for name in HEADER[4:])]
        entry = following


def _is_debit(kind: str) -> bool:
    return kind.upper() in DEBITS or side_of(kind) is Meaning.DEBIT


def _fields(text: str, start: int, stop: int) -> dict[str, str]:
    found = FIELD.findall(text, start, min(stop, start + LONGEST_PART))
    return {tag.upper(): literal or html.unescape(value.strip()) for tag, literal, value in reversed(found)}


def _amount(text: str) -> Cell:
    """A number, as a spreadsheet would hold it. In OFX a lone mark is the decimal one, be it a point or a comma."""
    if not (figure := figure_of(text)):
        return text
    readings = figure[:2] if "." in text else (figure.comma, figure.point)
    value = next(reading for reading in readings if reading is not None)
    return float(value) if len(value.as_tuple().digits) <= 15 else text


def _moment(text: str) -> str:
    """As ISO text. Midnight stands for the whole day, in whatever zone the bank names."""
    if text[:8].strip("0123456789"):  # Some banks write 01/04/2026, which is read as a spreadsheet's date is.
        return text
    if not _day(text) or not (parts := MOMENT.match(text)):
        return ""
    year, month, day, hour, minute, offset = parts.groups()
    return f"{year}-{month}-{day}" + (f"T{hour}:{minute}{int(offset):+03}:00" if offset else "")


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:8])
    except ValueError:
        return None


def _closing_balance(text: str, start: int, stop: int, until: date | None) -> tuple[int, Cell] | None:
    """Many banks give the balance at the time of the export, which counts only if that is on the last day."""
    fields = _fields(text, start, stop)
    if not until or "LEDGERBAL" not in fields or _day(fields.get("DTASOF", "")) != until:
        return None
    line = text.count("\n", 0, start + text[start : start + LONGEST_PART].upper().find("<BALAMT>")) + 1
    return line, _amount(fields.get("BALAMT", ""))
