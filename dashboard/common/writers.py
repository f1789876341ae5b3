"""Turns rows into the bytes of a CSV or XLSX file, a chunk at a time."""

import csv
import io
import re
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xlsxwriter

from ingest.actions.personal_values import new_reader
from ingest.rules.masking import mask_text, masking_for
from ingest.rules.money import plain

ROWS_A_CHUNK = 1000
ROWS_A_SHEET = 1_048_575  # Excel's limit, less the header.
EXACT_DIGITS = 15
# Also after a delimiter, since a spreadsheet set to the other delimiter starts a new cell there.
FORMULA = re.compile(r"""(^|[;,\t\r\n])(?=[\s"]*[-=+@＝＋－＠])""")
UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Sheet:
    """Cells are text, Decimals, integers, dates, aware datetimes or None. Pass a large table's rows lazily."""

    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    unmasked: Collection[str] = ()
    """The columns of ids and of our own words. Every other text is masked."""
    words: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For a readable export: by column, the word for each code."""
    footer: Iterable[Mapping[str, Any]] = ()
    """For a readable export: totals and warnings, by column. It is read after the rows."""

    def cells(self) -> Iterator[list[Any]]:
        masked = [column not in self.unmasked for column in self.columns]
        rows, reader = iter(self.rows), new_reader()  # A file is streamed after its request's reader has gone.
        while True:
            with masking_for(reader):
                chunk = [list(zip(row, masked, strict=True)) for row in islice(rows, ROWS_A_CHUNK)]
                texts = (cell for row in chunk for cell, mask in row if mask and isinstance(cell, str))
                reader.known.expect("\n".join(texts))
                cells = [[_text(cell, mask) if isinstance(cell, str) else cell for cell, mask in row] for row in chunk]
            if not cells:
                return
            yield from cells


def _text(cell: str, masked: bool) -> str:
    return UNWRITABLE.sub("\ufffd", mask_text(cell) if masked else cell)


def write_csv(sheet: Sheet, decimal_mark: str = ".") -> Generator[bytes]:
    """With a decimal comma the delimiter is a semicolon, as Excel has it in Brazil and Colombia."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=";" if decimal_mark == "," else ",")
    writer.writerow(sheet.columns)
    for count, row in enumerate(sheet.cells(), 1):
        writer.writerow([_csv_cell(cell, decimal_mark) for cell in row])
        if count % ROWS_A_CHUNK == 0:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _csv_cell(cell: Any, decimal_mark: str) -> Any:
    if isinstance(cell, str):
        return FORMULA.sub(r"\1'", cell)
    if isinstance(cell, Decimal):
        return plain(cell).replace(".", decimal_mark)
    return cell.isoformat(timespec="seconds") if isinstance(cell, datetime) else cell


def write_xlsx(sheets: Iterable[Sheet]) -> Generator[bytes]:
    """The workbook is built on disk. Meanwhile empty chunks give the caller its chances to give up."""
    with TemporaryDirectory(prefix="recibo-export-") as folder:
        path = Path(folder, "export.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        workbook = xlsxwriter.Workbook(path, options)
        for sheet in sheets:
            yield from _fill(workbook, sheet)
        workbook.close()
        with path.open("rb") as file:
            while chunk := file.read(2**16):
                yield chunk


def _fill(workbook: Any, sheet: Sheet) -> Iterator[bytes]:
    text, money, day, time = (
        workbook.add_format({"num_format": form}) for form in ("@", "#,##0.00####", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")
    )
    page = _add_page(workbook, sheet, sheet.name)
    for count, row in enumerate(sheet.cells()):
        pages, line = divmod(count, ROWS_A_SHEET)
        if pages and not line:
            page = _add_page(workbook, sheet, f"{sheet.name} {pages + 1}")
        for column, cell in enumerate(row):
            if isinstance(cell, Decimal) and len(cell.normalize().as_tuple().digits) > EXACT_DIGITS:
                page.write_string(line + 1, column, plain(cell), text)  # As a number it would be rounded.
            elif isinstance(cell, Decimal | int):
                page.write_number(line + 1, column, cell, money if isinstance(cell, Decimal) else None)
            elif isinstance(cell, date):
                page.write_datetime(line + 1, column, cell, time if isinstance(cell, datetime) else day)
            elif cell:
                # XlsxWriter takes <r>…</r> for its own markup, and would not escape it.
                page.write_string(line + 1, column, f" {cell}" if cell.startswith("<r>") else cell, text)
        if count % ROWS_A_CHUNK == 0:
            yield b""


def _add_page(workbook: Any, sheet: Sheet, name: str) -> Any:
    page = workbook.add_worksheet(name)
    page.set_column(0, len(sheet.columns) - 1, 20)
    page.freeze_panes(1, 0)
    page.write_row(0, 0, sheet.columns, workbook.add_format({"bold": True}))
    return page
