"""One ledger, however it was saved."""

import io
import zipfile
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.rules.ledger.limits import MAX_BYTES, MAX_ROWS, Cause, LedgerRefused
from tests.ledgers import SAMPLES, read, workbook

ROWS = [["Referência externa", "Descrição", "Valor"], ["po-1", "Açaí", "1.234,56"], ["000123", "Pão", "-7,50"]]
WANTED = [("po-1", Decimal("1234.56")), ("000123", Decimal("-7.5"))]


def entries(file, **choices):
    return [(row.external_id, row.amount) for row in read(file, **choices).rows]


def refusal(file):
    with pytest.raises(LedgerRefused) as refused:
        read(file)
    return refused.value.cause


def archive(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "cp850", "mac_roman"])
@pytest.mark.parametrize(("delimiter", "end"), [(";", "\r\n"), ("\t", "\n"), ("|", "\r"), (",", "\n")])
def test_text_files(encoding, delimiter, end):
    quote = '"' if delimiter == "," else ""
    text = end.join(delimiter.join(f"{quote}{cell}{quote}" for cell in row) for row in ROWS)
    assert entries(text.encode(encoding)) == WANTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("external_id", ["ação", "Nº1", "É", "peña-€"])
def test_accents_and_signs_survive_however_few(encoding, external_id):
    assert entries(f"ID externo;Valor\r\n{external_id};–R$\xa01,50\r\n".encode(encoding)) == [(external_id, -1.5)]


def test_brazilian_excel_gives_what_the_plain_file_does():
    assert entries((SAMPLES / "excel-pt-br.csv").read_bytes()) == entries((SAMPLES / "plain.csv").read_bytes())


def test_xlsx():
    assert entries(workbook(Plan1=ROWS)) == WANTED


def test_xls():
    assert entries((SAMPLES / "excel-97.xls").read_bytes()) == WANTED


def ods(rows, repeated_rows=1, repeated_cells=1):
    """With the million empty rows that LibreOffice leaves below the data."""
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    start = f'<table:table-cell table:number-columns-repeated="{repeated_cells}" office:value-type="string">'
    table = [row(repeated_rows, "".join(f"{start}<text:p>{c}</text:p></table:table-cell>" for c in r)) for r in rows]
    table.append(row(1_048_000, '<table:table-cell table:number-columns-repeated="16384"/>'))
    content = f'<office:document><table:table table:name="s">{"".join(table)}</table:table></office:document>'
    members = {"content.xml": content, "META-INF/manifest.xml": "<manifest:manifest/>"}
    return archive(mimetype="application/vnd.oasis.opendocument.spreadsheet", **members)


def test_ods():
    assert entries(ods(ROWS)) == WANTED
    assert refusal(ods([["x"]], repeated_rows=400_000, repeated_cells=200)) == Cause.TOO_MANY_CELLS


def test_an_html_table_saved_as_xls():
    rows = "".join("<tr>" + "".join(f"<td><b>{cell}</b>&nbsp;</td>" for cell in row) + "</tr>\n" for row in ROWS)
    file = f'<html><table><tr><td colspan="3">Razão</td></tr>{rows}<tr><td colspan=2>Total<td>1.227,06</table></html>'
    assert entries(file.encode("cp1252")) == WANTED


def test_excel_2003_xml():
    text = '<Cell><Data ss:Type="String">{}</Data></Cell>'.format
    row = f'<Row>{text("po-1")}<Cell ss:Index="3"><Data ss:Type="Number">1.234</Data></Cell></Row>'
    table = f"<Table><Row>{''.join(map(text, ROWS[0]))}</Row>{row}</Table>"
    file = f'<?xml version="1.0"?><Workbook><Worksheet ss:Name="s">{table}</Worksheet></Workbook>'
    assert entries(file) == [("po-1", Decimal("1.234"))]


def test_a_line_break_in_a_cell_keeps_the_line_numbers():
    assert [row.line for row in read('external_id,note,amount\na,"x\ny",1\nb,"Loja" do Zé,2\n').rows] == [2, 4]


def test_a_stray_quote_cannot_swallow_rows():
    assert refusal('external_id;note;amount\na;"Tubo 3;1\nb;x;2\nc;"y";3\n') == Cause.BROKEN_QUOTE


@pytest.mark.parametrize("file", ["external_id,amount\na,150,50\n", "external_id,amount,note\na,1,234.50,\n"])
def test_an_unquoted_comma_is_not_read_as_a_smaller_amount(file):
    (row,) = read(file).rows
    assert (row.amount, row.problem.flaw) == (None, "extra_cells")


@pytest.mark.parametrize(
    "file", [b"%PDF-1.7", workbook(s=ROWS)[:500], archive(a="b"), b"\xd0\xcf\x11\xe0" + bytes(600)]
)
def test_what_is_no_table_is_refused(file):
    assert refusal(file) == Cause.NOT_A_TABLE


@pytest.mark.parametrize("file", [b"", b"\n;;\n", b"external_id,amount\n", workbook(s=[])])
def test_an_empty_file_is_refused(file):
    assert refusal(file) == Cause.EMPTY


def test_limits():
    assert MAX_ROWS >= 250_000
    assert refusal(bytes(MAX_BYTES + 1)) == Cause.TOO_LARGE
    assert refusal("external_id,amount\n" + "a,1\n" * MAX_ROWS) == Cause.TOO_MANY_ROWS
    assert refusal(archive(**{"xl/sharedStrings.xml": bytes(40 * 2**20)})) == Cause.UNPACKS_HUGE


@pytest.mark.parametrize(("cell", "cause"), [("XFD400000", Cause.TOO_MANY_CELLS), ("A1048576", Cause.TOO_MANY_ROWS)])
def test_one_far_cell_is_refused_before_it_is_allocated(cell, cause):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[cell] = "x"
    book.save(stream := io.BytesIO())
    assert refusal(stream.getvalue()) == cause


def test_the_limit_on_cells_is_for_all_the_sheets_together():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        sheet["A1"] = sheet["XFD732"] = "x"
    book.save(stream := io.BytesIO())
    assert refusal(stream.getvalue()) == Cause.TOO_MANY_CELLS


def test_an_endless_row_or_endless_blank_lines_are_refused():
    assert refusal("," * 2**21) == refusal("external_id,amount\n" + "," * 20_000) == Cause.ROW_TOO_LONG
    assert refusal("\n" * 5 * MAX_ROWS) == Cause.TOO_MANY_ROWS


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from([b"", b"external_id;amount;date\n", b"<table><tr><td>"]),
    st.binary() | st.text('ab1.,;"\n-E+/').map(str.encode),
)
def test_any_bytes_are_read_or_refused(start, rest):
    try:
        rows = read(start + rest).rows
    except LedgerRefused:
        return
    assert all(row.external_id or row.problem for row in rows)
