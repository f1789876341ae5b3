"""Cells, and the letters by which spreadsheets name their columns."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

Cell = str | int | float | bool | date | datetime | time | timedelta
Cells = Sequence[Cell]

INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
ALPHANUMERIC = re.compile(r"[^\W_]")
KEPT_AS_TEXT = re.compile(r"""=\s*"(.*)"|'(.*?)'?""")  # ="000123" and '000123 stop Excel from making a number.


def text_of(cell: Cell) -> str:
    """What a person sees in the cell."""
    if type(cell) is str and cell.isprintable() and (text := cell.strip())[:1] not in ("=", "'"):  # Nearly every cell.
        return text
    if isinstance(cell, float):
        return format(cell, ".15G")  # A spreadsheet's precision; further digits are binary noise.
    text = INVISIBLE.sub("", str(cell)).strip()
    if kept := KEPT_AS_TEXT.fullmatch(text):
        return (kept[1] or kept[2] or "").strip()
    return text


def is_blank(cells: Cells) -> bool:
    """True also for a rule of dashes."""
    for cell in cells:  # noqa: SIM110 (a generator is slower, and this runs for every row)
        if cell != "" and (not isinstance(cell, str) or ALPHANUMERIC.search(cell)):
            return False
    return True


def column_letter(index: int) -> str:
    return str(xl_col_to_name(index))


def column_index(letters: str) -> int:
    return int(xl_cell_to_rowcol(f"{letters.upper()}1")[1])
