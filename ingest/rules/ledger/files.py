"""From a file's bytes to its sheets. The content decides the format, since extensions often lie."""

import re

import charset_normalizer

from ingest.rules.ledger.delimited import open_delimited
from ingest.rules.ledger.limits import MAX_BYTES, Cause, LedgerRefused
from ingest.rules.ledger.markup import open_markup
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.ledger.workbooks import OLE, ZIP, open_workbook

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
DOCUMENTS = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"Rar!", b"7z\xbc")
MARKUP = re.compile(r"\s*<[?!a-zA-Z]")


def open_sheets(data: bytes) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise LedgerRefused(Cause.TOO_LARGE, limit=MAX_BYTES // 2**20)
    if data.startswith((ZIP, OLE)):
        return open_workbook(data)
    if data.startswith(DOCUMENTS):
        raise LedgerRefused(Cause.NOT_A_TABLE)
    # A ledger is not prose, so no threshold on how messy it looks.
    text = str(charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf")).best())
    return open_markup(text) if MARKUP.match(text) else [open_delimited(text)]
