"""The one sheet of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from ingest.rules.ledger.cells import Cells
from ingest.rules.ledger.headers import HEADER_SEARCH_ROWS, header_rank
from ingest.rules.ledger.limits import MAX_COLUMNS, MAX_LINES, MAX_ROW_LENGTH, MAX_ROWS, Cause, LedgerRefused
from ingest.rules.ledger.sheet import Sheet

DELIMITERS = "\t;|,"  # A comma is last because it is also in amounts and in prose.
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")  # io.StringIO would copy the file at four bytes a character.
FILLED_LINE = re.compile(r"\w[^\r\n]*")


def open_delimited(text: str) -> Sheet:
    lines = max(text.count("\n"), text.count("\r"))
    if lines > MAX_LINES or (lines >= MAX_ROWS and next(islice(FILLED_LINE.finditer(text), MAX_ROWS, None), None)):
        raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
    delimiter = max(DELIMITERS, key=partial(_fit, text[:100_000]))
    return Sheet("", partial(_rows, text, delimiter), delimiter=delimiter)


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """Whether this delimiter reveals a header, and how many rows it cuts to one width.

    csv.Sniffer is misled by titles and by decimal commas.
    """
    rows: list[Cells] = []
    with suppress(LedgerRefused):
        rows.extend(cells for _, cells in islice(_rows(text, delimiter), HEADER_SEARCH_ROWS))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(map(header_rank, rows), default=0), max(widths.values(), default=0)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, Cells]]:
    record: list[str] = []

    def lines() -> Iterator[str]:
        begins = 0
        for match in LINE.finditer(text):
            begins = begins if record else match.start()
            if match.end() - begins > MAX_ROW_LENGTH:
                raise LedgerRefused(Cause.BROKEN_QUOTE if record else Cause.ROW_TOO_LONG, line=line)
            record.append(match[0])
            yield record[-1]

    line = 1
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(record) > 1:  # Either a line break in a cell, or a stray quote that is swallowing rows.
                list(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
            if len(cells) > MAX_COLUMNS:
                raise LedgerRefused(Cause.ROW_TOO_LONG, line=line)
            yield line, cells
            line += len(record)
            record.clear()
    except csv.Error as error:
        raise LedgerRefused(Cause.BROKEN_QUOTE, line=line) from error
