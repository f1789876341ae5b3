"""The name under which rows, payments and differences meet: an external_id, or a stand-in where there is none."""

import re
from decimal import Decimal

from ingest.rules.ledger.rows import Row
from ingest.rules.money import plain

_PAYMENT = re.compile(r"\(payment (\d{1,18})\)")
_STAND_IN = re.compile(r"\((payment|entry|line) .*\)", re.DOTALL)


def of_payment(payment_id: int, external_id: str | None) -> str:
    return external_id or f"(payment {payment_id})"


def of_entry(row: Row, occurrence: int) -> str:
    """A bank's own ids repeat between files, or change between exports, so an entry goes by its day and amount."""
    return f"(entry {row.day} {plain(row.amount or Decimal(0))} {occurrence})"


def of_place(sheet: str, line: int | None) -> str:
    return f"(line {sheet}!{line})"


def payment_id(subject: str) -> int | None:
    found = _PAYMENT.fullmatch(subject) if subject.startswith("(") else None
    return int(found[1]) if found else None


def is_stand_in(subject: str) -> bool:
    return subject.startswith("(") and bool(_STAND_IN.fullmatch(subject))
