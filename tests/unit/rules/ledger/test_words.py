"""Sides, types and statuses."""

import pytest

from ingest.rules.ledger.words import Topic, key_of
from tests.ledgers import read


def ledger(header, *rows, **choices):
    return read("\n".join([f"ID externo;Valor;{header}", *rows]), **choices)


def amounts(header, *rows, **choices):
    return [row.problem.flaw if row.problem else row.amount for row in ledger(header, *rows, **choices).rows]


@pytest.mark.parametrize(
    ("header", "credit", "debit"),
    [
        ("Receita/Despesa", "Receita", "Despesa"),
        ("Cargo/Abono", "ABONO", "CARGO"),
        ("Transacción", "Notas Credito", "Nota Débito"),
        ("Tipo", "Entrada", "Saída"),
        ("Natureza", "Credora", "Devedora"),
        ("+/-", "+", "−"),
        ("Inf.", "C", "D"),
        ("E/S", "E", "S"),
        ("Movimento", "Pix recebido", "Pix enviado"),
        ("Tipo", "Recebimento", "Pagamento"),
        ("Operação", "Depósito", "Saque"),
        ("Tipo", "Receber", "Pagar"),
        ("Tipo", "R", "P"),
        ("Type", "collection", "payout"),
        ("Fluxo", "Recebido", "Enviado"),
    ],
)
def test_a_side_word_gives_the_sign(header, credit, debit):
    rows = f"a1;70;{credit}", f"a1;30;{debit}"
    assert amounts(header, *rows) == amounts(header, rows[0], f"a1;-30;{debit}") == [70, -30]
    assert ledger(header, *rows).has_sides or ledger(header, rows[0], f"a1;-30;{debit}").has_sides


def test_a_side_that_first_occurs_far_down_counts():
    assert amounts("Tipo", *(f"a{n};1;Venda" for n in range(200)), "b1;5;Despesa")[-2:] == [1, -5]


def test_of_two_types_the_one_that_holds_sides_is_the_side():
    assert amounts("Tipo de transação;Tipo do lançamento", "a1;7;Cobrança;Crédito", "a1;3;Taxa;Débito") == [7, -3]


@pytest.mark.parametrize("header", ["D/C", "Tipo"])
@pytest.mark.parametrize("word", ["Aporte", ""])
def test_an_unknown_side_is_asked_about_and_never_summed(header, word):
    rows = "a1;70;Receita", f"a2;30;{word}"
    asked = ledger(header, *rows)
    assert (asked.rows[1].amount, asked.rows[1].problem.flaw) == (None, "unknown_side")
    assert [one.text for one in asked.words if one.is_asked] == [word]
    assert amounts(header, *rows, meanings={key_of(Topic.SIDE, word.upper()): "debit"}) == [70, -30]
    assert amounts(header, *rows, meanings={key_of(Topic.SIDE, word): "skip"}) == [70]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("Tipo", ["Pix", "Débito", "Crédito"]),
        ("Forma de pagamento", ["Crédito", "Débito"]),
        ("Tipo", ["RC", "ND", "FV"]),
        ("Natureza", ["Vendas", "Serviços"]),
        ("Classe", ["C", "C"]),
        ("Obs", ["-", "-"]),
        ("Estado", ["SP", "RJ"]),
        ("Status da conciliação", ["Pendente", "Conciliado"]),
    ],
)
def test_words_that_are_no_sides_or_statuses_change_nothing(header, words):
    found = ledger(header, *(f"a{n};5;{word}" for n, word in enumerate(words)))
    assert {(row.amount, row.problem, row.void) for row in found.rows} == {(5, None, False)}
    assert not found.has_sides


def test_signed_amounts_need_no_known_type():
    rows = "a1;9;Pix recebido", "a1;-1;Tarifa", "a2;2;Rendimento", "a3;-4;Pix enviado"
    assert amounts("Tipo", *rows) == [9, -1, 2, -4]


def test_an_unknown_type_is_asked_about_where_it_would_be_added_to_another():
    rows = "a1;70;Venda", "a1;30;Abatimento", "a2;5;Serviço", "a3;1;Pix", "a3;2;Boleto"
    assert amounts("Tipo", *rows) == [70, "unknown_type", 5, 1, 2]
    assert amounts("Tipo", *rows, meanings={key_of(Topic.SIDE, "abatimento"): "reversal"})[:2] == [70, -30]


@pytest.mark.parametrize(
    ("header", "rows", "wanted"),
    [
        ("Tipo", ["a1;100;Venda", "a1;30;Estorno"], [100, -30]),
        ("Tipo", ["a1;100;Pagamento", "a1;-30;Estorno"], [100, -30]),
        ("Tipo", ["a1;-100;Pagamento", "a1;30;Estorno", "a2;5;Devolução"], [-100, 30, 5]),
        ("Tipo", ["a0;-5;Pix", "a1;100;Pix", "a1;30;Estorno parcial"], [-5, 100, -30]),
        ("Tipo", ["a1;100;Receita", "a1;30;Estorno", "a2;9;Despesa", "a2;4;Estorno"], [100, -30, -9, 4]),
        ("Tipo", ["a1;100;Venda", "a2;30;Estorno"], [100, -30]),
        ("TRANSACTION_TYPE", ["a1;100;SETTLEMENT", "a1;30;REFUND"], [100, -30]),
        ("Histórico", ["a1;100;Pedido", "a1;30;Estorno do pedido", "a2;5;Devolução de caução"], [100, -30, 5]),
        ("Tipo;D/C", ["a1;100;Venda;C", "a1;30;Estorno;D", "a2;5;Estorno;C"], [100, -30, 5]),
    ],
)
def test_a_reversal_is_taken_away(header, rows, wanted):
    assert amounts(header, *rows) == wanted


def test_a_reversal_that_stands_alone_has_no_side():
    rows = ledger("Tipo", "a1;9;Despesa", "a1;4;Estorno", "a2;3;Estorno").rows
    assert [row.lacks_side for row in rows] == [False, False, True]


def test_one_undone_debit_does_not_turn_the_others():
    assert amounts("D/C", "a1;-9;D", "a2;-8;D", "a2;8;D") == [-9, -8, 8]


@pytest.mark.parametrize(
    ("header", "paid", "void"),
    [
        ("Situação", "Pago", "Cancelado"),
        ("Status do pagamento", "Liquidada", "Não pago"),
        ("Estado", "APROBADA", "Rechazada"),
        ("payment_status", "", "failed"),
        ("Situação", "Quitado", "Em aberto"),
        ("Anulado", "No", "Sí"),
        ("Pago?", "Sim", "Não"),
        ("Status", "2 - Pagamento confirmado", "Pagamento cancelado"),
        ("Estado", "Transacción exitosa", "Pago pendiente"),
        ("Status;Cancelado", "Pago;Não", "Pago;Sim"),
        ("Tipo", "Venda", "Cancelado"),
    ],
)
def test_a_cancelled_row_expects_nothing(header, paid, void):
    rows = ledger(header, f"a1;1;{paid}", f"a2;2;{void}").rows
    assert [(row.amount, row.void, row.problem) for row in rows] == [(1, False, None), (2, True, None)]


def test_an_unknown_status_is_asked_about():
    rows = "a1;1;Pago", "a2;2;Glosado"
    assert amounts("Status", *rows) == [1, "unknown_status"]
    assert amounts("Status", *rows, columns={"status": "-"}) == [1, 2]
    meanings = {key_of(Topic.STATUS, "glosado"): "entry", key_of(Topic.STATUS, "pago"): "void"}
    assert [row.void for row in ledger("Status", *rows, meanings=meanings).rows] == [True, False]


def test_ordinary_statuses_count_as_written():
    ordinary = "pago,PAID,ok,settled,Liquidado,confirmado,conciliado,aprobado,Enviado,captured,Ejecutado,paid_out"
    for word in [*ordinary.split(","), "Pago total", "Pago com atraso", "Realizado com sucesso", "Paid in full"]:
        (row,) = ledger("Status", f"a1;5;{word}").rows
        assert (row.amount, row.void, row.problem) == (5, False, None), word


@pytest.mark.parametrize(
    ("header", "cell", "other"),
    [
        ("Status", "Pago parcial", ""),
        ("Estado", "Reversado", ""),
        ("Estornado", "Sim", "Não"),
        ("Data de cancelamento", "02/04/2026", "00/00/0000"),
    ],
)
def test_a_row_that_may_have_been_undone_is_asked_about(header, cell, other):
    rows = f"a1;1;{cell}", f"a2;2;{other}"
    assert amounts(header, *rows) == ["unknown_status", 2]
    assert amounts(header, *rows, columns={"status": "-"}) == [1, 2]


def test_debit_and_credit_columns_beside_an_amount_give_its_side_unless_they_hold_accounts():
    assert amounts("Débito;Crédito", "a1;7,00;7,00;", "a2;5,00;0,00;5,00") == [-7, 5]
    assert amounts("Débito;Crédito", "a1;7,00;1101;3101", "a2;5,00;2101;1101") == [7, 5]
