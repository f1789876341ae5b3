"""The sheets of what many ERPs call an .xls file: an HTML table, or Excel 2003's XML."""

from contextlib import suppress
from functools import partial
from html.parser import HTMLParser

from ingest.rules.ledger.cells import Cell, text_of
from ingest.rules.ledger.limits import MAX_CELLS, MAX_ROWS, Cause, LedgerRefused
from ingest.rules.ledger.sheet import Sheet


def open_markup(text: str) -> list[Sheet]:
    parser = _Tables()
    try:
        parser.feed(text.replace("<![CDATA[", "").replace("]]>", ""))
    except (AssertionError, ValueError) as error:
        raise LedgerRefused(Cause.NOT_A_TABLE) from error
    sheets = [Sheet(text_of(name), partial(enumerate, rows, 1)) for name, rows in parser.sheets.items() if rows]
    if not sheets:
        raise LedgerRefused(Cause.NOT_A_TABLE)
    return sheets


class _Tables(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[Cell]] = []
        self.sheets = {"": self.rows}
        self.cells = 0
        self.column: int | None = None
        self.is_number = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name.removeprefix("ss:"): value or "" for name, value in attrs}
        match tag.removeprefix("ss:"):
            case "worksheet":
                self.rows = self.sheets.setdefault(given.get("name", ""), [])
            case "tr" | "row":
                self.rows.append([])
                self.column = None
                if len(self.rows) > MAX_ROWS:
                    raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)
            case "td" | "th" | "cell" if self.rows:
                row = self.rows[-1]
                self.column = max(len(row), int(given.get("index") or 0) - 1)
                added = self.column - len(row) + max(1, int(given.get("colspan") or 1))
                added += max(0, int(given.get("mergeacross") or 0))
                self.cells += added
                if self.cells > MAX_CELLS:
                    raise LedgerRefused(Cause.TOO_MANY_CELLS, limit=MAX_CELLS)
                row.extend([""] * added)
            case "data":
                self.is_number = given.get("type") == "Number"
            case "br":
                self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if self.rows and self.column is not None:
            row = self.rows[-1]
            row[self.column] = f"{row[self.column]}{data}"
            if self.is_number:
                with suppress(ValueError):
                    row[self.column] = float(data)

    def handle_endtag(self, tag: str) -> None:
        if tag.removeprefix("ss:") in {"td", "th", "cell", "data", "table"}:
            self.column, self.is_number = None, False
