"""Refuses a small XLSX or ODS file that would fill the memory, before calamine unpacks it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from ingest.rules.ledger.cells import column_index
from ingest.rules.ledger.limits import MAX_CELLS, MAX_ROWS, MAX_UNPACKED_BYTES, Cause, LedgerRefused

MAX_PACKING = 200  # Real ledgers unpack to between 5 and 50 times their size.
ALWAYS_UNPACKED_BYTES = 16 * 2**20
XLSX_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[^/]')
ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)>")
ODS_REPEATED = re.compile(rb'-repeated="(\d{1,12})"')


def check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * len(data)))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise LedgerRefused(Cause.UNPACKS_HUGE, limit=limit // 2**20)
        for member in archive.infolist():
            with archive.open(member) as stream:
                _check_extent((_ods_cells if member.filename == "content.xml" else _xlsx_cells)(stream))


def _check_extent(cells: Iterator[tuple[int, int]]) -> None:
    """calamine allocates the whole rectangle up to the last filled cell, so one far cell could take gigabytes."""
    width = 0
    for row, column in cells:
        width = max(width, column) if row > 1 else column
        if row > MAX_ROWS:
            raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
        if row * width > MAX_CELLS:
            raise LedgerRefused(Cause.TOO_MANY_CELLS, limit=MAX_CELLS)


def _xlsx_cells(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The furthest row and column that are filled, in each piece of a sheet."""
    for piece in _pieces(stream, b"<row "):
        if cells := XLSX_FILLED_CELL.findall(piece):
            yield int(cells[-1][1]), max(column_index(letters.decode()) + 1 for letters in {c[0] for c in cells})


def _ods_cells(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The row and column of each filled cell. One tag may stand for any number of equal rows or cells."""
    row = column = 0
    for piece in _pieces(stream, b"<"):
        for tag, attributes in ODS_TAG.findall(piece):
            count = int(repeated[1]) if (repeated := ODS_REPEATED.search(attributes)) else 1
            if tag == b"table":
                row = 0
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value" in attributes:
                    yield row, column


def _pieces(stream: IO[bytes], boundary: bytes) -> Iterator[bytes]:
    """About a megabyte at a time, cut before a boundary so that no tag is split."""
    rest = b""
    while chunk := stream.read(2**20):
        cut = chunk.rfind(boundary) if boundary in chunk else len(chunk)
        yield rest + chunk[:cut]
        rest = chunk[cut:]
    yield rest
