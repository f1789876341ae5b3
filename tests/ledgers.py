"""Ledger files for tests, and a short way to read and to reconcile them."""

import io
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.reconciliation import uploads
from ingest.rules.ledger.headers import Choices
from ingest.rules.ledger.reading import read_ledger
from tests.histories import pix

SAMPLES = Path(__file__).parent / "cases/ledgers"
ZONE = ZoneInfo("America/Sao_Paulo")


def encoded(file):
    return file.encode() if isinstance(file, str) else file


def read(file, **choices):
    return read_ledger(encoded(file), Choices(**choices), ZONE)


def ofx_entry(amount, memo, posted="20260401"):
    kind = "DEBIT" if "enviado" in memo or amount.startswith("-") else "CREDIT"
    return f"<STMTTRN>\n<TRNTYPE>{kind}\n<DTPOSTED>{posted}\n<TRNAMT>{amount}\n<FITID>\n<MEMO>{memo}\n</STMTTRN>\n"


def ofx(*entries):
    """April's statement in OFX 1, with the dates of zeros that some banks write."""
    return (
        "OFXHEADER:100\nDATA:OFXSGML\nVERSION:102\nENCODING:USASCII\nCHARSET:1252\n\n<OFX>\n<BANKMSGSRSV1>\n"
        "<STMTTRNRS>\n<STMTRS>\n<CURDEF>BRL\n<BANKACCTFROM>\n<BANKID>999\n<ACCTID>12345-6\n</BANKACCTFROM>\n"
        f"<BANKTRANLIST>\n<DTSTART>20260401\n<DTEND>20260430\n{''.join(entries)}</BANKTRANLIST>\n"
        "<LEDGERBAL>\n<BALAMT>0,00\n<DTASOF>00000000\n</LEDGERBAL>\n</STMTRS>\n</STMTTRNRS>\n</BANKMSGSRSV1>\n</OFX>\n"
    )


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def paid(number=1, on="2026-11-03T15:00", type="pix.payout.confirmed", **fields):
    """PIX `number` of R$ 100 settles under the external_id `order-<number>`, at a time in UTC."""
    return pix(type, number, completed_at=f"{on}:00Z", **fields)


def returned(number=1, on="2026-12-01T15:00", amount=300_000):
    return pix("pix.payout.returned", number, amount=amount, return_e2e_id=f"D{number}", completed_at=f"{on}:00Z")


def reconcile(file, *sources, period=(None, None), save=False, **choices):
    return uploads.reconcile(
        Actor.cli(), "ledger.csv", encoded(file), sources, Choices(**choices), period, timezone.now(), save=save
    )


def outcomes(reconciliation):
    return dict(reconciliation.lines.values_list("external_id", "outcome"))
