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
NEW_SHEET = (0, 0)
XLSX_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[^/]')
ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)>")
ODS_REPEATED = re.compile(rb'-repeated="(\d{1,12})"')


def check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * len(data)))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise LedgerRefused(Cause.UNPACKS_HUGE, limit=limit // 2**20)
        room = MAX_CELLS
        for member in archive.infolist():
            with archive.open(member) as stream:
                room = _room_left((_ods_cells if member.filename == "content.xml" else _xlsx_cells)(stream), room)


def _room_left(cells: Iterator[tuple[int, int]], room: int) -> int:
    """calamine allocates each sheet's whole rectangle, so a few far cells could take gigabytes."""
    height = width = 0
    for row, column in cells:
        if (row, column) == NEW_SHEET:
            room, height, width = room - height * width, 0, 0
        height, width = max(height, row), max(width, column)
        if height > MAX_ROWS:
            raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
        if height * width > room:
            raise LedgerRefused(Cause.TOO_MANY_CELLS, limit=MAX_CELLS)
    return room - height * width


def _xlsx_cells(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The furthest row and column that are filled, in each piece of a sheet."""
    for piece in _pieces(stream, b"<row "):
        if cells := XLSX_FILLED_CELL.findall(piece):
            letters, rows = map(set, zip(*cells, strict=True))
            yield max(map(int, rows)), max(column_index(column.decode()) + 1 for column in letters)


def _ods_cells(stream: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The row and column of each filled cell. One tag may stand for any number of equal rows or cells."""
    row = column = 0
    for piece in _pieces(stream, b"<"):
        for tag, attributes in ODS_TAG.findall(piece):
            count = int(repeated[1]) if (repeated := ODS_REPEATED.search(attributes)) else 1
            if tag == b"table":
                row = 0
                yield NEW_SHEET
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
