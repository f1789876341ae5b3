from datetime import date

import pytest

from ingest.rules.ledger.limits import Cause, LedgerRefused
from tests.ledgers import read, workbook

HEADER = ["ID externo", "Valor"]


def entries(file, **choices):
    return [(row.external_id, row.amount) for row in read(file, **choices).rows]


def refusal(file, **choices):
    with pytest.raises(LedgerRefused) as refused:
        read(file, **choices)
    return refused.value.cause


@pytest.mark.parametrize(
    "header",
    [
        "external_id;amount",
        "EXTERNAL ID;Amount (BRL)",
        "externalId;amount_brl",
        " Id. Externo ;VALOR R$",
        "Referencia Externa;Monto (COP)",
        "Ref. externa;Vlr. Pago",
        "Identificador externo;Valor em R$",
        "Nº de referencia;Importe",
        "ID externo do pedido;Valor total",
        "ID externo;Valor da cobrança",
    ],
)
def test_columns_are_found_by_their_names(header):
    assert entries(f"{header}\npo-1;5\n") == [("po-1", 5)]


def test_the_likeliest_name_wins():
    file = "ID;Referência;Valor da tarifa;Valor líquido;ID externo;Valor bruto\n1;x;1;9;po-1;10\n"
    assert (entries(file), entries(file, net=True)) == ([("po-1", 10)], [("po-1", 9)])


def test_doubt_about_a_column_is_a_refusal_that_a_choice_cures():
    file = "Relatório\nPedido;Valor (R$);Valor (US$)\npo-1;10;2\n"
    assert refusal(file) == Cause.NO_ID_COLUMN
    assert refusal(file, columns={"id": "pedido"}) == Cause.AMBIGUOUS_COLUMN
    assert refusal(file, columns={"id": "Fatura"}) == Cause.NO_SUCH_COLUMN
    assert entries(file, columns={"id": "pedido", "amount": "Valor (US$)"}) == [("po-1", 2)]
    assert entries(file, columns={"id": "A", "amount": "B"}) == [("po-1", 10)]
    assert refusal("external_id;note\npo-1;x\n") == Cause.NO_AMOUNT_COLUMN


def test_a_file_with_no_header_loses_no_row():
    assert refusal("po-1;10,00\npo-2;5,00\n") == Cause.NO_ID_COLUMN
    assert entries("po-1;10,00\npo-2;5,00\n", columns={"id": "A", "amount": "B"}) == [("po-1", 10), ("po-2", 5)]


@pytest.mark.parametrize(
    "file", ["po-1\n000123\n", "ID externo\n po-1 \n\n000123", "id\npo-1\n000123", "po-1,\n000123"]
)
def test_one_column_is_a_list_of_ids(file):
    assert entries(file) == [("po-1", None), ("000123", None)]
    assert not read(file).has_amounts


def test_rows_that_were_never_split_are_not_taken_for_ids():
    assert refusal(workbook(s=[["external_id,amount"], ["po-1,5"]])) == Cause.NO_AMOUNT_COLUMN


def test_every_row_is_accounted_for():
    file = """sep=;
Empresa Exemplo Ltda., CNPJ 00.000.000/0001-91
Data;ID Externo;Histórico;Valor
;;;R$
01/11/2026;;SALDO ANTERIOR;5.000,00
03/11/2026;po-1;a;10,00
03/11/2026;total-7;Total Express;20,00
03/11/2026;;Total Express;1,00
;;Subtotal novembro;31,00
Página 1 de 2;;;

Data;ID Externo;Histórico;Valor
04/11/2026;po-2;b;
;po-2 Total;;0,00
TOTAL GERAL:;4;;31,00
Gerado em:;01/12/2026;;
"""
    ledger = read(file)
    assert entries(file) == [("po-1", 10), ("total-7", 20), ("", 1), ("po-2", None)]
    assert ledger.skipped == {"title": 2, "header": 2, "total": 4, "text": 3, "blank": 1}
    counts = ledger.to_json()
    assert (counts["read"], counts["unreadable"], counts["skipped"]) == (2, 2, 12)
    assert counts["total"] == len(file.splitlines())


def test_headings_and_footers_are_skipped_and_doubtful_rows_are_not():
    rows = ["03/11/2026;;;", ";Contas Pagas;;", "03/11/2026;a;x;1", ";Página 1/2;;", ";NF 12;;", ";b;;", ";;x;ver nota"]
    file = "\n".join(["Referência:;Novembro;Total:;1,00", "Data;Referência;Nota;Valor", *rows])
    assert entries(file) == [("a", 1), ("NF 12", None), ("b", None), ("", None)]


def test_a_summary_sheet_and_empty_sheets_are_left_out():
    file = workbook(Resumo=[["Referência", "Valor"], ["11/2026", "3.000"]], Dados=[HEADER, ["a", 1]])
    assert entries(file) == [("a", 1)]
    assert entries(workbook(Plan1=[["a"], ["b"]], Plan2=[])) == [("a", None), ("b", None)]


def test_an_id_that_begins_like_a_total_is_read():
    file = "external_id;amount\nsaldo:1001;1\nbalance:top-up:7;2\nSaldo: novembro;3\nTotal:;3\n"
    assert entries(file) == [("saldo:1001", 1), ("balance:top-up:7", 2)]


def test_a_total_with_no_label_must_equal_the_sum():
    assert entries("external_id,amount\na,1\nb,2\n,3\n") == [("a", 1), ("b", 2)]
    assert read("external_id,amount\na,1\nb,2\n,4\n").rows[-1].problem.flaw == "no_id"


def test_a_second_table_has_its_own_columns():
    assert entries("ID externo;Valor\na;1\n\nValor;ID externo\n2;b\n") == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("cell", ["000123", '="000123"', "'000123", "\u200b000123\xa0"])
def test_an_id_keeps_its_zeros(cell):
    assert entries(f"external_id;amount\n{cell};1\n") == [("000123", 1)]


def test_an_id_that_excel_ruined_is_named():
    cells = ["1,23E+19", 12345678901234567890, 1234567890123456, date(2026, 3, 1), 123456789012345, "12e45"]
    rows = read(workbook(s=[[None, *HEADER], *([None, cell, 1] for cell in cells)])).rows
    assert [row.external_id or row.problem.flaw for row in rows] == [*["ruined_id"] * 4, "123456789012345", "12e45"]
    assert (rows[0].line, rows[0].problem.column, rows[0].problem.value) == (2, "B", "1,23E+19")


def test_every_visible_sheet_with_the_columns_is_read():
    sheets = {
        "Capa": [["Relatório"]],
        "Nov": [HEADER, ["a", 1]],
        "Dez": [HEADER[::-1], [2, "b"]],
        "Old": [HEADER, ["c", 3]],
    }
    file = workbook(hidden=["Old"], **sheets)
    assert entries(file) == [("a", 1), ("b", 2)]
    assert (read(file).other_sheets, read(file).skipped["other_sheet"]) == (["Capa", "Old"], 3)
    assert entries(file, sheets=["old"]) == [("c", 3)]
    assert refusal(file, sheets=["Jan"]) == Cause.NO_SUCH_SHEET


def test_a_sheet_that_repeats_another_is_not_counted_twice():
    file = workbook(Dados=[HEADER, ["a", 1], ["b", 2]], Filtro=[HEADER, ["b", 2]])
    assert refusal(file) == Cause.REPEATED_SHEET
    assert entries(file, sheets=["Dados"]) == [("a", 1), ("b", 2)]
