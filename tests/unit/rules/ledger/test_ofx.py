import re
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.rules.ledger.limits import Cause, LedgerRefused
from tests.ledgers import ofx, ofx_entry, read

E2E = "E12345678202604011200aBcDeF12345"
FILE = ofx(
    ofx_entry("1.234,56", f"PIX RECEBIDO {E2E} João & Cia <ME", posted="20260401120000[-3:BRT]"),
    ofx_entry("-7,5", "Pix enviado ref:ped-7 A&amp;B", posted="20260402"),
)


def as_xml(text):
    body = re.sub(r"<(\w+)>([^\n]+)\n", r"<\1>\2</\1>", text[text.index("<OFX>") :].replace("<ME\n", "&lt;ME\n"))
    return f'<?xml version="1.0"?><?OFX OFXHEADER="200" VERSION="211"?>{body}'


def refusal(file):
    with pytest.raises(LedgerRefused) as refused:
        read(file)
    return refused.value


@pytest.mark.parametrize(
    "file",
    [
        FILE.encode("cp1252"),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.replace("\n", ""),
        FILE.replace("</STMTTRN>", "").replace("BRL", "BRC"),
        FILE[FILE.index("<OFX>") :].replace("STMTTRN", "stmttrn").replace("TRNAMT", "trnamt"),
        FILE.replace("1.234,56", "+1234.560").replace("-7,5", "-7.500"),
        FILE.replace("-7,5", "7,50"),
        FILE.replace("-7,5", "7,50").replace("DEBIT", "DEBITO"),
        FILE.replace("20260401120000[-3:BRT]", "01/04/2026").replace("<STMTTRN>", "<STMTTRN >"),
        as_xml(FILE),
        as_xml(FILE).replace("Pix enviado ref:ped-7 A&amp;B", "<![CDATA[Pix enviado ref:ped-7 A&B]]>"),
    ],
)
def test_a_statement_however_it_is_written(file):
    ledger = read(file)
    first, second = ledger.rows
    assert (first.amount, first.currency, first.day) == (Decimal("1234.56"), "BRL", date(2026, 4, 1))
    assert (first.end_to_end_id, first.label) == (E2E, "PIX RECEBIDO João & Cia <ME")
    assert (second.amount, second.label) == (Decimal("-7.5"), "Pix enviado A&B") and "ped-7" in second.ids
    assert all(row.standalone and not row.external_id and not row.problem for row in ledger.rows)
    assert ledger.has_sides and ledger.period == (date(2026, 4, 1), date(2026, 4, 30))


@pytest.mark.parametrize(
    ("posted", "day"), [("20260403020000[0:GMT]", 2), ("20260403000000[0:GMT]", 3), ("00000000000000", None)]
)
def test_an_entrys_day_is_local(posted, day):
    (row,) = read(ofx(ofx_entry("1", "Pix", posted=posted))).rows
    assert (row.day, row.problem) == (day and date(2026, 4, day), None)


def test_balances_among_the_entries_are_checked_and_are_no_entries():
    entries = [("900,00", "SALDO ANTERIOR"), ("5,00", "Saldo do pedido"), ("9,00", "SALDO TOTAL DISPONÍVEL DIA")]
    file = ofx(*(ofx_entry(*entry) for entry in entries))
    assert ([row.amount for row in read(file).rows], read(file).checks) == ([5], [])
    (check,) = read(file.replace("<DTASOF>00000000", "<DTASOF>20260430").replace("<BALAMT>0,00", "<BALAMT>910")).checks
    assert (check.stated, check.found, file.splitlines()[check.line - 1]) == (910, 905, "<BALAMT>0,00")


def test_a_bad_amount_names_its_entrys_line():
    file = ofx(ofx_entry("1", "a"), ofx_entry("1,2,3", "b"))
    row = read(file).rows[1]
    assert (row.problem.value, file.splitlines()[row.line + 2]) == ("1,2,3", "<TRNAMT>1,2,3")


def test_each_account_is_a_sheet():
    statement = FILE[FILE.index("<STMTRS>") : FILE.index("</STMTTRNRS>")]
    file = FILE.replace(statement, statement + statement.replace("12345-6", "777"))
    assert [len(read(file, sheets=sheets).rows) for sheets in ([], ["2 (777)"])] == [4, 2]


def test_a_statement_that_is_cut_short_or_empty_is_refused():
    assert refusal(FILE[: FILE.index("7,5") + 1]).cause == Cause.CUT_SHORT
    assert refusal(ofx()).cause == Cause.EMPTY


def test_an_entry_with_no_opening_tag_is_not_passed_over():
    assert refusal(FILE.replace("</STMTTRN>\n<STMTTRN>", "</STMTTRN>")).cause == Cause.NOT_A_TABLE


@pytest.mark.parametrize(
    ("record", "layout"), [("34100000         212345678000199", 240), ("02RETORNO01COBRANCA       ", 400)]
)
def test_cnab_is_refused_by_name(record, layout):
    refused = refusal(f"{record:<{layout - 6}}000001\r\n{'1':0<{layout}}\r\n")
    assert (refused.cause, refused.details) == (Cause.CNAB, {"layout": layout})


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, len(FILE)), st.integers(0, 40), st.text("<>/09-[]:,.&#;x", max_size=8))
def test_any_damage_is_read_or_refused(at, length, text):
    try:
        rows = read(FILE[:at] + text + FILE[at + length :]).rows
    except LedgerRefused:
        return
    assert all(row.problem or row.amount is not None for row in rows)
