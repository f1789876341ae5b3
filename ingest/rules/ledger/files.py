"""From a file's bytes to its sheets. The content decides the format, since extensions often lie."""

import re

from bs4.dammit import UnicodeDammit

from ingest.rules.ledger import ofx
from ingest.rules.ledger.delimited import open_delimited
from ingest.rules.ledger.limits import MAX_BYTES, Cause, LedgerRefused
from ingest.rules.ledger.markup import open_markup
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.ledger.workbooks import OLE, ZIP, open_workbook

ENCODINGS = ["utf-8", "windows-1252", "iso-8859-1"]  # Unless a byte-order mark says otherwise, the first that fits.
DOCUMENTS = (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"Rar!", b"7z\xbc")
# The first record: a bank's code with batch 0000 and type 0 in CNAB 240, or the file's purpose in CNAB 400.
CNAB = re.compile(
    r"\s*(?:(?P<batch>\d{3}0{5})[^\r\n;,\t|]{50}[^\r\n]{90}|0[12](?:REMESSA|RETORNO)[\d ])", re.IGNORECASE
)
MARKUP = re.compile(r"\s*<[?!a-zA-Z]")


def open_sheets(data: bytes) -> list[Sheet]:
    if len(data) > MAX_BYTES:
        raise LedgerRefused(Cause.TOO_LARGE, limit=MAX_BYTES // 2**20)
    if data.startswith((ZIP, OLE)):
        return open_workbook(data)
    if data.startswith(DOCUMENTS):
        raise LedgerRefused(Cause.NOT_A_TABLE)
    text = (UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or "").replace("\0", "")
    if cnab := CNAB.match(text):
        raise LedgerRefused(Cause.CNAB, layout=240 if cnab["batch"] else 400)
    if ofx.START.search(text, 0, 1000):
        return ofx.open_ofx(text)
    return open_markup(text) if MARKUP.match(text) else [open_delimited(text)]
