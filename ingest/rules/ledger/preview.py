"""A first look at a file, for the person who confirms its columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from itertools import islice

from ingest.rules.content import digest
from ingest.rules.ledger.cells import Cells, is_blank, text_of
from ingest.rules.ledger.headers import HEADER_SEARCH_ROWS, Choices, Layout, find_header, header_rank
from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.reading import Ledger, read_sheets
from ingest.rules.ledger.rows import Flaw, Row
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.ledger.words import Topic, Word, key_of
from ingest.rules.terms import caseless

ROWS_SHOWN = 8
LAST_ROWS_SHOWN = 3
WORDS_SHOWN = 20
MAY_BE_NO_ENTRY = (Flaw.NO_ID, Flaw.NO_AMOUNT, Flaw.MAYBE_FOOTER)


@dataclass(frozen=True)
class Preview:
    sheets: list[str]
    layout: Layout
    """Of the sheet that is shown. It has no columns if the file is refused."""
    rows: list[tuple[int, list[str]]]
    """The first rows under the header, as they are written."""
    ledger: Ledger | None
    refusal: LedgerRefused | None

    @cached_property
    def entries(self) -> list[Row]:
        """The first rows, the first that cannot be read, and the last, where footers are."""
        rows = self.ledger.rows if self.ledger else []
        middle = range(ROWS_SHOWN, max(ROWS_SHOWN, len(rows) - LAST_ROWS_SHOWN))
        unreadable = islice((rows[index] for index in middle if rows[index].problem), ROWS_SHOWN)
        return [*rows[: middle.start], *unreadable, *rows[middle.stop :]]

    @cached_property
    def words(self) -> list[Word]:
        """What a person may want to explain: first what is not understood, then what was chosen, then the rest."""
        if not self.ledger:
            return []
        words = {word.key: word for word in self.ledger.words if word.text or word.is_asked or word.chosen}
        flawed = Counter(row.name for row in self.ledger.rows if row.problem and row.problem.flaw in MAY_BE_NO_ENTRY)
        for name, rows in flawed.most_common(WORDS_SHOWN):
            key = key_of(Topic.ROW, name)
            words.setdefault(key, Word(Topic.ROW, name, key, None, None, rows, is_asked=True))
        order = list(Topic).index
        listed = sorted(
            words.values(), key=lambda word: (not word.is_asked, not word.chosen, not word.meaning, order(word.topic))
        )
        return listed[: WORDS_SHOWN + sum(word.chosen is not None for word in listed)]


def preview(sheets: Sequence[Sheet], choices: Choices, zone: tzinfo) -> Preview:
    """It reads the whole file, since its footers, its last day and an unknown word may come at the very end."""
    tops: dict[str, list[tuple[int, Cells]]] = {sheet.name: [] for sheet in sheets}

    def keeping_top(sheet: Sheet) -> Sheet:
        def rows() -> Iterator[tuple[int, Cells]]:
            remaining, top = sheet.rows(), tops[sheet.name]
            for row in islice(remaining, HEADER_SEARCH_ROWS + ROWS_SHOWN):
                top.append(row)
                yield row
            yield from remaining

        return replace(sheet, rows=rows)

    ledger = refusal = None
    try:
        ledger = read_sheets(list(map(keeping_top, sheets)), choices, zone)
        name, layout = next(iter(ledger.layouts.items()))
    except LedgerRefused as refused:
        refusal = refused
        seen = [replace(sheet, rows=tops[sheet.name].__iter__) for sheet in sheets]
        sheet = _likeliest([sheet for sheet in seen if sheet.name in choices.sheets] or seen)
        line, names = (0, list(sheet.header)) if sheet.header else find_header(_top(sheet), choices)
        name, layout = sheet.name, Layout(line, names, columns={})
    below = ((line, cells) for line, cells in tops[name] if line > layout.line and not is_blank(cells))
    rows = [(line, [text_of(cell) for cell in cells]) for line, cells in islice(below, ROWS_SHOWN)]
    return Preview(list(tops), layout, rows, ledger, refusal)


def signature_of(sheets: Sequence[Sheet]) -> str:
    """The same for every file that has this header, by which a mapping is remembered. Empty if there is no header."""
    if sheets[0].bank:
        return digest("bank", sheets[0].bank)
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
