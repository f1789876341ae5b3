"""The sheets of an XLSX, XLS or ODS file."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ingest.rules.ledger.archives import check_archive
from ingest.rules.ledger.cells import Cells, text_of
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.ledger.sheet import Sheet

ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"


def open_workbook(data: bytes) -> list[Sheet]:
    with _refusing_damage():
        if data.startswith(ZIP):
            check_archive(data)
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
            yield line, [*margin, *cells] if margin else cells


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise LedgerRefused(Cause.PASSWORD) from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise LedgerRefused(Cause.NOT_A_TABLE) from error
