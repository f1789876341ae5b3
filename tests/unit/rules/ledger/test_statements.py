"""Banks' and ERPs' exports: their columns, balances, totals and footers."""

from datetime import date

import pytest

from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.periods import suggest_period
from ingest.rules.ledger.words import Topic, key_of
from tests.ledgers import read

E2E = "E12345678202604011200aBcDeF12345"
HEADER = "Data;Histórico;Referência;Valor"
ROWS = ["01/04/2026;Pix;ped-1;100,00", "02/04/2026;Pix;ped-2;250,00"]
WANTED = [("ped-1", 100), ("ped-2", 250)]


def lines(*rows, **choices):
    return read("\n".join(rows), **choices)


def entries(*rows, **choices):
    return [row.problem.flaw if row.problem else (row.external_id, row.amount) for row in lines(*rows, **choices).rows]


def checks(*rows, **choices):
    return [(check.kind, check.line, check.stated, check.found) for check in lines(*rows, **choices).checks]


@pytest.mark.parametrize(
    "row",
    [
        "31/03/2026;Saldo Anterior;0;900,00",
        "31/03/2026;SALDO ANTERIOR;111005;900,00",
        "30/04/2026;S A L D O;999;900,00",
        "30/04/2026;SALDO BLOQUEADO ANTERIOR;A1;0,00*",
        "30/04/2026;SALDO DO DIA;20260430001;900,00",
        "CUENTA:;SALDO INICIAL DE LA CUENTA;111005 Banco;900,00",
        "30/04/2026;Total recebido;;350,00",
        ";;2 registros;350,00",
        ";;Resultado;350,00",
        "Qtde: 2;;;350,00",
        ";;Quantidade;2",
        "Limite da conta;;500,00;",
        ";;Limite de crédito;500,00",
    ],
)
def test_a_balance_a_total_or_a_footer_is_no_entry(row):
    assert entries(HEADER, row, *ROWS) == entries(HEADER, *ROWS, row) == WANTED


@pytest.mark.parametrize("memo", ["Saldo", "Saldo final", "Saldo anterior", "Saldo do pedido", "Total", "2 itens"])
def test_a_payment_may_be_described_like_one(memo):
    assert entries(HEADER, *ROWS, f"03/04/2026;{memo};ped-3;5,00")[-1] == ("ped-3", 5)


@pytest.mark.parametrize("name", ["Apurado", "Cheque especial", "Apurado em 30/04/2026"])
def test_a_doubtful_last_row_is_asked_about(name):
    file = HEADER, *ROWS, f";;{name};350,00"
    assert (entries(*file)[-1], lines(*file).rows[-1].amount) == ("maybe_footer", None)
    assert entries(*file, meanings={key_of(Topic.ROW, name): "entry"})[-1] == (name, 350)
    assert entries(*file, meanings={key_of(Topic.ROW, name.replace("30/04", "31/03")): "skip"}) == WANTED


def test_a_skipped_row_is_known_by_what_it_says():
    (fee,) = lines(HEADER, "05/03/2026;Tarifa 03/2026 doc 17;;-9,00").rows
    skip = {key_of(Topic.ROW, fee.name): "skip"}
    april = HEADER, *ROWS, "06/04/2026;TARIFA 04/2026 DOC 99;;-12,00", "07/04/2026;Pix;;1,00", ";Total;;339,00"
    assert entries(*april, meanings=skip) == [*WANTED, "no_id"]
    ledger = lines(*april, meanings=skip)
    assert (ledger.skipped["chosen"], ledger.listed[0].line, ledger.checks[0].agrees) == (1, 4, True)


def test_a_row_with_no_id_that_a_person_counts_stands_alone():
    (row,) = lines(
        HEADER, "05/03/2026;Venda no balcão;;9,00", meanings={key_of(Topic.ROW, "Venda no balcão"): "entry"}
    ).rows
    assert (row.standalone, row.amount, row.problem) == (True, 9, None)


def test_skipping_one_row_of_document_0_leaves_the_others():
    file = HEADER, "05/03/2026;Tarifa;0;-9,00", "05/03/2026;Pix;0;5,00"
    assert entries(*file, meanings={key_of(Topic.ROW, lines(*file).rows[0].name): "skip"}) == [("0", 5)]


def test_a_row_that_was_taken_for_a_total_can_be_counted():
    file = "ID externo;Valor", "a;1", "Soma;5"
    assert entries(*file, meanings={key_of(Topic.ROW, "soma"): "entry"}) == [("a", 1), ("Soma", 5)]


def test_totals_and_counts_are_checked():
    assert checks(HEADER, *ROWS, ";Total;;350,00") == [("total", 4, 350, 350)]
    assert checks(HEADER, ";Total geral;;350,00", *ROWS) == [("total", 2, 350, 350)]
    assert checks(HEADER, *ROWS, ";Total;;0,00") == [("total", 4, 0, 350)]
    assert checks(HEADER, *ROWS, ";;3 registros;400,00") == [("count", 4, 3, 2), ("total", 4, 400, 350)]
    assert checks(HEADER, *ROWS, "Quantidade de registros:;2;;") == [("count", 4, 2, 2)]


@pytest.mark.parametrize(
    "file",
    [
        [HEADER, ROWS[0], ";Subtotal;;100,00", ROWS[1], ";Subtotal;;250,00", ";Total;;350,00"],
        [HEADER, *ROWS, ";;b;-50,00", ";Total de entradas;;350,00", ";Total de saídas;;50,00", ";Resultado;;300,00"],
        ["Referência;Débito;Crédito", "Saldo inicial;5;", "a;1;", "b;;2", "Total;6;2", "Total;1;2"],
        ["Referência;Valor;Status", "a;1;Pago", "b;2;Cancelado", "Total;3;", "Total pago;1;"],
        ["Referência;Valor;Tipo", "a;9;Receita", "b;2;Despesa", "Total;11;", ";7;"],
        ["Referência;Valor;Moeda", "a;9;BRL", "b;2;USD", "Total;9;BRL", "Total;2;USD"],
    ],
)
def test_each_usual_way_of_adding_up_agrees(file):
    found = lines(*file).checks
    assert len(found) >= 2 and all(check.agrees for check in found)


def test_what_cannot_be_checked_raises_no_alarm():
    assert not checks(HEADER, *ROWS, ";Total de tarifas;;4,00")
    assert not checks(HEADER, *ROWS, "03/04/2026;Pix;ped-3;ver nota", ";Total;;400,00")
    assert not checks("Referência;Valor;Saldo", "a;10;0", "b;20;0", "c;30;30", "d;5;0")


def test_balances_are_checked_in_either_order():
    header = "Data;Histórico;Referência;Crédito (R$);Débito (R$);Saldo (R$)"
    rows = ["31/03/26;SALDO ANTERIOR;;;;10,00", "01/04/26;x;a;5,00;;15,00", "01/04/26;x;b;;-3,00;12,00"]
    rows.append("02/04/26;x;c;1,00;;13,00")
    assert checks(header, *rows) == [("balance", 5, 13, 13)]
    assert checks(header, *rows[::-1]) == [("balance", 2, 13, 13)]
    assert checks(header, *rows[:2], rows[3]) == [("balance", 4, 13, 16)]
    assert checks(HEADER, ";Saldo inicial;;10,00", *ROWS, ";Saldo final;;400,00") == [("balance", 5, 400, 360)]


def test_saps_one_column_holds_amounts():
    assert entries("Referencia;Cargo/Abono (ML);Saldo acumulado (ML)", "a;5.00;5.00", "b;(2.00);3.00")[1] == ("b", -2)


def test_the_net_column_and_its_currency_are_read_after_fees():
    header = "EXTERNAL_REFERENCE;TRANSACTION_AMOUNT;TRANSACTION_CURRENCY;SETTLEMENT_NET_AMOUNT;SETTLEMENT_CURRENCY"
    rows = [lines(header, "a;20;USD;98;BRL", net=net).rows[0] for net in (False, True)]
    assert [(row.amount, row.currency) for row in rows] == [(20, "USD"), (98, "BRL")]
    assert entries("ID externo;Valor;Tarifa;Valor líquido", "a;100;2;98", net=True) == [("a", 98)]


def test_a_currency_is_seen_under_any_name_and_in_a_title():
    assert lines("ID externo;Valor;Unidade", "a;1;USD").rows[0].currency == "USD"
    assert lines("Moneda:;COP", "ID externo;Valor", "a;1").rows[0].currency == "COP"


@pytest.mark.parametrize("header", ["End to end", "ID da transação", "Autenticação", "Histórico"])
def test_an_end_to_end_id_is_id_enough(header):
    cell = f"PIX RECEBIDO{E2E}" if header == "Histórico" else E2E
    (row,) = lines(f"Data;{header};Valor", f"01/04/2026;{cell};1").rows
    assert (row.external_id, row.end_to_end_id, row.problem) == ("", E2E, None)


def test_a_statement_with_no_ids_is_read_once_a_person_says_so():
    file = "Ag;1;Conta;2", "Data;Histórico;Docto.;Valor", "01/04/2026;Pix ped-1 às 12:30 01/04;7;1,00"
    with pytest.raises(LedgerRefused, match="no_id_column"):
        lines(*file)
    (row,) = lines(*file, columns={"id": "-"}).rows
    assert (row.standalone, row.ids, row.problem) == (True, ("ped-1",), None)


@pytest.mark.parametrize(
    ("title", "days", "basis", "period"),
    [
        ("Período: 25/03/2026 a 24/04/2026", ["02/04/2026"], "stated", (date(2026, 3, 25), date(2026, 4, 24))),
        ("Período: 01/05/2026 a 01/05/2026", ["02/04/2026"], "days", (date(2026, 4, 2), date(2026, 4, 2))),
        ("", ["28/04/2026", "02/04/2026"], "months", (date(2026, 4, 1), date(2026, 4, 30))),
        ("", ["02/04/2026", "02/04/2042"], "doubtful", None),
        ("", ["02/04/2042"], "doubtful", None),
        ("", [""], "undated", None),
    ],
)
def test_the_period_that_is_offered(title, days, basis, period):
    suggestion = suggest_period(lines(title, HEADER, *(f"{day};;a;1" for day in days)), date(2026, 5, 2))
    assert (suggestion.basis, suggestion.period) == (basis, period)


def test_a_total_in_its_labels_cell_is_checked():
    assert checks(HEADER, *ROWS, "Total: R$ 1.350,00;;;") == [("total", 4, 1350, 350)]
    assert checks(HEADER, *ROWS, "Total: 2;;;") == []
