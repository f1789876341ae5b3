"""A first look at a file, for the person who confirms its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial
from itertools import islice

from ingest.rules.content import digest
from ingest.rules.ledger.cells import Cells, is_blank, text_of
from ingest.rules.ledger.headers import HEADER_SEARCH_ROWS, Choices, Layout, find_header, header_rank
from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.reading import Ledger, read_sheets
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.terms import caseless

ROWS_READ = 5000
ROWS_SHOWN = 8


@dataclass(frozen=True)
class Preview:
    sheets: list[str]
    layout: Layout
    """Of the sheet that is shown. It has no columns if the file is refused."""
    rows: list[tuple[int, list[str]]]
    """The first rows under the header, as they are written."""
    ledger: Ledger | None
    refusal: LedgerRefused | None
    is_whole: bool


def preview(sheets: Sequence[Sheet], choices: Choices, zone: tzinfo) -> Preview:
    tops = {sheet.name: list(islice(sheet.rows(), ROWS_READ)) for sheet in sheets}
    shortened = [replace(sheet, rows=partial(_again, tops[sheet.name])) for sheet in sheets]
    ledger = refusal = None
    try:
        ledger = read_sheets(shortened, choices, zone)
        name, layout = next(iter(ledger.layouts.items()))
    except LedgerRefused as refused:
        refusal = refused
        name = _likeliest([sheet for sheet in shortened if sheet.name in choices.sheets] or shortened).name
        layout = Layout(*find_header(tops[name][:HEADER_SEARCH_ROWS], choices), columns={})
    below = ((line, cells) for line, cells in tops[name] if line > layout.line and not is_blank(cells))
    rows = [(line, [text_of(cell) for cell in cells]) for line, cells in islice(below, ROWS_SHOWN)]
    return Preview(list(tops), layout, rows, ledger, refusal, all(len(top) < ROWS_READ for top in tops.values()))


def signature_of(sheets: Sequence[Sheet]) -> str:
    """The same for every file that has this header, by which a mapping is remembered. Empty if there is no header."""
    line, names = find_header(_top(_likeliest(sheets)), Choices())
    return digest("header", *map(caseless, names)) if line else ""


def _likeliest(sheets: Sequence[Sheet]) -> Sheet:
    def promise(sheet: Sheet) -> tuple[bool, int, int]:
        top = [cells for _, cells in _top(sheet)]
        return (
            not sheet.hidden,
            max(map(header_rank, top), default=0),
            sum(cell != "" for cells in top for cell in cells),
        )

    return max(sheets, key=promise) if len(sheets) > 1 else sheets[0]


def _top(sheet: Sheet) -> list[tuple[int, Cells]]:
    return list(islice(sheet.rows(), HEADER_SEARCH_ROWS))


def _again(rows: list[tuple[int, Cells]]) -> Iterator[tuple[int, Cells]]:
    return iter(rows)
