"""Dates as people write them. A cell may have two readings; its column decides between them."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from typing import NamedTuple

from babel.dates import get_date_format, get_month_names

from ingest.rules.ledger.cells import Cell, text_of
from ingest.rules.terms import caseless

YEARS = range(2000, 2100)
SPREADSHEET_EPOCH = date(1899, 12, 30)
SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?")
YEAR_FIRST = re.compile(r"(\d{4})([-/.]|(?=\d{4}))(\d\d?)\2(\d\d?)(?:\d{6})?(?!\d)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]|(?=\d{6}$))(\d\d?)\2(\d{4}|\d\d)(?!\d)")
TIME = re.compile(r"(?<=\d)[ T]\d\d?:\d\d[\d:.]*$")
WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[ T].*(Z|[-+]\d\d(:?\d\d)?)")


class Day(NamedTuple):
    """A cell's date if the day comes first, and if the month does. None where that reading is impossible."""

    day_first: date | None
    month_first: date | None


NO_DAY = Day(None, None)


def day_of(cell: Cell, zone: tzinfo) -> Day:
    if isinstance(cell, date):
        return _read(cell.isoformat()[:10])
    text = text_of(cell)[:100]
    if len(text) > 10 and WITH_OFFSET.fullmatch(text):
        try:
            return _read(datetime.fromisoformat(text).astimezone(zone).date().isoformat())
        except (ValueError, OverflowError):
            return NO_DAY
    return _read(text if len(text) <= 10 else TIME.sub("", text))


@lru_cache(maxsize=4096)
def _read(text: str) -> Day:
    if len(text) == 7 and text.isdigit():  # A spreadsheet took 02042026 for a number.
        text = f"0{text}"
    if parts := SERIAL.fullmatch(text):
        day = _date(*(SPREADSHEET_EPOCH + timedelta(int(parts[1]))).timetuple()[:3])
    elif not ((parts := YEAR_FIRST.match(text)) and (day := _date(*map(int, parts.group(1, 3, 4))))):
        if parts := YEAR_LAST.match(text):
            first, second, year = map(int, parts.group(1, 3, 4))
            return Day(_date(year, second, first), _date(year, first, second))
        day = _with_month_name(caseless(text))
    return Day(day, day)


def is_month_first(days: Iterable[Day], locale: str) -> bool:
    """As the dates that can be read only one way say; else as the locale does; else not, as in Brazil and Colombia."""
    lead = sum((day.day_first is None) - (day.month_first is None) for day in days)
    return lead > 0 if lead or not locale else get_date_format("short", locale).pattern.startswith("M")


def _with_month_name(text: str) -> date | None:
    months = [month_names()[word] for word in re.findall("[a-z]+", text) if word in month_names()]
    numbers = re.findall(r"\d+", text)
    if not months or len(numbers) < 2:
        return None
    day, year = sorted(numbers[:2], key=lambda number: len(number) == 4)
    return _date(int(year), months[-1], int(day))  # The last, since Spanish "mar" is also Tuesday.


def _date(year: int, month: int, day: int) -> date | None:
    year += 2000 if year < 100 else 0
    try:
        return date(year, month, day) if year in YEARS else None
    except (ValueError, OverflowError):
        return None


@cache
def month_names() -> dict[str, int]:
    return {
        caseless(name).rstrip(".")[:length]: month
        for locale in ("en", "pt_BR", "es_CO")
        for month, name in get_month_names("wide", locale=locale).items()
        for length in (3, 4, None)
    }
