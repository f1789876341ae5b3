"""The sheets of an XLSX, XLS or ODS file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ingest.rules.ledger.cells import Cells, column_index, text_of
from ingest.rules.ledger.limits import MAX_CELLS, MAX_ROWS, MAX_UNPACKED_BYTES, Cause, LedgerRefused
from ingest.rules.ledger.sheet import Sheet

ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"

# Real ledgers pack to between a fifth and a fiftieth of their size.
MAX_PACKING = 200
ALWAYS_UNPACKED_BYTES = 16 * 2**20
FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[^/]')


def open_workbook(data: bytes) -> list[Sheet]:
    with _refusing_damage():
        if data.startswith(ZIP):
            _check_archive(data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [
        Sheet(
            text_of(sheet.name), partial(_rows, workbook, sheet.name), hidden=sheet.visible != SheetVisibleEnum.Visible
        )
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise LedgerRefused(Cause.EMPTY)
    return sheets


def _rows(workbook: CalamineWorkbook, name: str) -> Iterator[tuple[int, Cells]]:
    with _refusing_damage():
        sheet = workbook.get_sheet_by_name(name)
    if sheet.start:
        margin = [""] * sheet.start[1]  # calamine keeps the empty rows above the data, but not the columns left of it.
        for line, cells in enumerate(sheet.iter_rows(), 1):
            yield line, [*margin, *cells]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise LedgerRefused(Cause.PASSWORD) from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise LedgerRefused(Cause.NOT_A_TABLE) from error


def _check_archive(data: bytes) -> None:
    """Refuse what would fill the memory, before calamine unpacks it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * len(data)))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise LedgerRefused(Cause.UNPACKS_HUGE, limit=limit // 2**20)
        for member in archive.infolist():
            _check_extent(archive, member)


def _check_extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """calamine allocates the whole rectangle up to the last filled cell, so one far cell could take gigabytes."""
    width, tail = 0, b""
    with archive.open(member) as stream:
        while chunk := stream.read(2**20):
            if cells := FILLED_CELL.findall(tail + chunk):
                width = max(width, *(column_index(letters.decode()) + 1 for letters in {cell[0] for cell in cells}))
                height = int(cells[-1][1])
                if height > MAX_ROWS:
                    raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
                if width * height > MAX_CELLS:
                    raise LedgerRefused(Cause.TOO_MANY_CELLS, limit=MAX_CELLS)
            tail = chunk[-100:]
