"""Amounts as people write them. A cell may have two readings; its column decides between them."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from babel.numbers import get_decimal_symbol, is_currency

from ingest.rules.ledger.cells import Cell, text_of
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.terms import caseless

# Within these bounds the sum of any file is exact in Decimal's 28 digits.
MAX_AMOUNT = Decimal(10**15)
PLACES = 6

CURRENCY_WORDS = {
    **dict.fromkeys(["r$", "real", "reais", "reales", "real brasileiro", "986"], "BRL"),
    "brc": "BRL",  # The cruzado's code, which Santander has written for the real in OFX files.
    **dict.fromkeys(["col$", "cop$", "peso colombiano", "pesos colombianos", "170"], "COP"),
    **dict.fromkeys(["us$", "u$", "u$s", "usd$", "dolar", "dolares", "dolar americano", "dollar", "840"], "USD"),
    **dict.fromkeys(["€", "euro", "euros"], "EUR"),
    **dict.fromkeys(["", "$", "peso", "pesos"], ""),
}
CODE = re.compile(r"\b(?:brl\b|cop\b|usd\b|eur\b|r\$|us\$)")
DEBIT_MARKS = {"d", "db", "dr"}
CREDIT_MARKS = {"c", "cr"}
SIGNS = dict.fromkeys(["", "+", *CREDIT_MARKS], "") | dict.fromkeys(
    ["-", "()", "(-)", *DEBIT_MARKS, *(f"-{mark}" for mark in DEBIT_MARKS)], "-"
)
SAME_SIGNS = str.maketrans("−–—‐‑‒´’`", "------'''")
AROUND_DIGITS = re.compile(r"([^\d.,]*)([.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d{1,2})?)(\D*)")
# Most amounts have two decimal places, and so only one reading. Knowing them at once makes reading them quicker.
USUAL = re.compile(
    r"([-R$ ]{,5})(?:(\d{1,12}|[1-9]\d{,2}(?:\.\d{3}){1,3}),|(\d{1,12}|[1-9]\d{,2}(?:,\d{3}){1,3})\.)(\d\d)", re.ASCII
)
AFFIX = re.compile(r"[a-z]+\$?|\S")


def _number(decimal: str, group: str) -> re.Pattern[str]:
    return re.compile(rf"([1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+(?![\d{decimal}]*e)|\d*)(?:[{decimal}](\d+))?(e.+)?")


WITH_POINT = _number(".", ",")
WITH_COMMA = _number(",", ".")


class Figure(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. None where that reading is impossible."""

    point: Decimal | None
    comma: Decimal | None
    currency: str
    text: str

    def value(self, mark: str) -> Decimal | None:
        return self.point if mark == "." else self.comma


@lru_cache(maxsize=256)
def currency_of(text: str) -> str | None:
    """The ISO code; "" if the text names no one currency, as `$` does; None if it is no currency at all."""
    word = caseless(text).strip(" .")
    if len(codes := set(CODE.findall(word))) == 1 and not any(map(str.isdigit, word)):  # "COP - Peso colombiano"
        word = codes.pop()
    return CURRENCY_WORDS.get(word, word.upper() if is_currency(word.upper()) else None)


@lru_cache(maxsize=4096, typed=True)
def figure_of(cell: Cell) -> Figure | None:
    text = text_of(cell)
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        value = _bounded(Decimal(text))
        return None if value is None else Figure(value, value, "", text)
    if not isinstance(cell, str) or len(cell) > 100:
        return None
    if usual := USUAL.fullmatch(text):
        if not (affixes := _affixes(usual[1].lower(), "")):
            return None
        value = Decimal(f"{affixes[0]}{(usual[2] or usual[3]).replace('.', '').replace(',', '')}.{usual[4]}")
        return Figure(None, value, affixes[1], text) if usual[2] else Figure(value, None, affixes[1], text)
    parts = AROUND_DIGITS.fullmatch(unicodedata.normalize("NFKC", text.translate(SAME_SIGNS)).lower())
    if not parts or not (affixes := _affixes(parts[1], parts[3])):
        return None
    sign, currency = affixes
    point, comma = _read(WITH_POINT, sign, parts[2]), _read(WITH_COMMA, sign, parts[2])
    return None if point is None and comma is None else Figure(point, comma, currency, text)


@lru_cache(maxsize=256)
def _affixes(before: str, after: str) -> tuple[str, str] | None:
    """The sign and the currency that surround the digits. None if anything else does."""
    words = AFFIX.findall(f"{before} {after.removeprefix('.-').removeprefix(',-')}")  # $150.- has no cents.
    signs = "".join(word for word in words if word in "+-()" or word in DEBIT_MARKS | CREDIT_MARKS)
    named = {currency_of(word) for word in words if word not in "+-()" and word not in DEBIT_MARKS | CREDIT_MARKS}
    currency = named - {""}
    if None in currency or len(currency) > 1 or signs not in SIGNS:
        return None
    return SIGNS[signs], next(iter(currency), None) or ""


def _read(number: re.Pattern[str], sign: str, digits: str) -> Decimal | None:
    if not (parts := number.fullmatch(digits)):
        return None
    whole, fraction, exponent = parts.groups("")
    if "'" in whole and len(fraction) == 3:  # In 1'600.000 the apostrophe marks millions.
        return None
    value = Decimal(f"{sign}0{''.join(filter(str.isdigit, whole))}.{fraction}{exponent}")
    if exponent and value.adjusted() > 10:  # Excel writes these cut to six digits.
        return None
    return _bounded(value)


def _bounded(value: Decimal) -> Decimal | None:
    if not value.is_finite() or abs(value) >= MAX_AMOUNT:
        return None
    return value if value == (rounded := round(value, PLACES)) else rounded


class NumberFormat:
    """Decides a column's decimal mark from all its values together."""

    def __init__(self, locale: str) -> None:
        self.given = get_decimal_symbol(locale) if locale else ""
        self.votes = {".": 0, ",": 0}
        self.examples: dict[str, tuple[int, str]] = {}

    def see(self, figure: Figure, line: int) -> None:
        if figure.point != figure.comma:
            mark = "," if figure.point is None else "." if figure.comma is None else "either"
            self.examples.setdefault(mark, (line, figure.text))
            if mark in self.votes:
                self.votes[mark] += 1

    def decide(self, totals: list[Figure]) -> str:
        """The decimal mark. The totals speak only when the rows leave it open."""
        if self.given or not self.examples:
            return self.given or "."
        if self.votes["."] != self.votes[","]:
            return max(self.votes, key=self.votes.__getitem__)
        if self.is_mixed:
            (line, value), (other_line, other) = self.examples["."], self.examples[","]
            raise LedgerRefused(Cause.MIXED_NUMBERS, line=line, value=value, other_line=other_line, other=other)
        marks = [mark for mark in self.votes if all(total.value(mark) is not None for total in totals)]
        if len(marks) == 1:
            return marks[0]
        line, value = self.examples["either"]
        raise LedgerRefused(Cause.AMBIGUOUS_NUMBERS, line=line, value=value)

    @property
    def is_mixed(self) -> bool:
        return not self.given and all(self.votes.values())
