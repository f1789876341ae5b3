from decimal import Decimal

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.rules.ledger.limits import Cause, LedgerRefused
from tests.ledgers import read, workbook


def column(*cells, header="amount", **choices):
    return read(f"external_id;{header}\n" + "".join(f"po-{n};{c}\n" for n, c in enumerate(cells)), **choices).rows


@pytest.mark.parametrize(
    ("cell", "amount", "currency"),
    [
        ("R$ 1.234,56", "1234.56", "BRL"),
        ("-R$\xa01.234,56", "-1234.56", "BRL"),
        ("R$ -1.234,56", "-1234.56", "BRL"),
        ("(R$ 1.234,56)", "-1234.56", "BRL"),
        ("R$ (1.234,56)", "-1234.56", "BRL"),
        ("1.234,56-", "-1234.56", ""),
        ("−1 234,56", "-1234.56", ""),
        ("1.234,56 D", "-1234.56", ""),
        ("1.234,56C", "1234.56", ""),
        ("+1,234.56", "1234.56", ""),
        ("$ 1.600.000", "1600000", ""),
        ("$1,600,000", "1600000", ""),
        ("$ 1'600.000,50", "1600000.50", ""),
        ("1´600.000", "1600000", ""),
        ("COP $ 1.600.000", "1600000", "COP"),
        ("1.600.000 COP", "1600000", "COP"),
        ("US$ 12.50", "12.50", "USD"),
        ("0,035", "0.035", ""),
        ("1234.567", "1234.567", ""),
        ("$150.-", "150", ""),
        (",50", "0.50", ""),
        ("1.5E+02", "150", ""),
        ("259.89999999999998", "259.9", ""),
        ('="150,00"', "150", ""),
        ("0000015000", "15000", ""),
    ],
)
def test_an_amount_is_read_as_it_is_written(cell, amount, currency):
    (row,) = column(cell)
    assert (row.amount, row.currency, row.problem) == (Decimal(amount), currency, None)


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "-",
        "R$ -",
        "see note",
        "NaN",
        "inf",
        "#REF!",
        "12 kg",
        "1.2.3",
        "1,23,45",
        "10%",
        "--5",
        "(5",
        "5 a 6",
        "1,23457E+11",
        "1e99",
        "9" * 16,
        "03/11/2026",
        "1.234,56,7",
        "R$ 5 USD",
        "1,5 mil",
    ],
)
def test_what_is_no_amount_is_named_and_never_a_zero(cell):
    good, bad = column("10,00", cell)
    assert (good.amount, bad.amount) == (10, None)
    assert (bad.line, bad.problem.column, bad.problem.value) == (3, "B", cell)


@pytest.mark.parametrize(("other", "amount"), [("12,50", 3000), ("1.600.000", 3000), ("12.50", 3), ("0.500", 3)])
def test_the_other_values_decide_an_ambiguous_one(other, amount):
    assert column("3.000", other)[0].amount == amount


@pytest.mark.parametrize("cells", [("3.000", "1.500"), ("$ 3.000", "150"), ("3,000",)])
def test_two_readings_ask_for_the_locale(cells):
    with pytest.raises(LedgerRefused) as refused:
        column(*cells)
    assert (refused.value.cause, refused.value.details) == (Cause.AMBIGUOUS_NUMBERS, {"line": 2, "value": cells[0]})


@pytest.mark.parametrize(("locale", "amount"), [("pt_BR", 3000), ("es_CO", 3000), ("en_US", 3)])
def test_the_locale_decides(locale, amount):
    assert column("3.000", locale=locale)[0].amount == amount


def test_a_value_that_contradicts_the_locale_is_unreadable():
    assert column("150.00", locale="pt_BR")[0].problem.flaw == "other_format"


def test_a_total_can_decide():
    assert [row.amount for row in read("external_id;amount\na;3.000\nb;1.500\nTotal;4.500,00\n").rows] == [3000, 1500]


def test_a_mixed_column_reads_only_what_is_sure():
    assert [row.amount for row in column("1,50", "2,50", "3.50", "3.000", "7")] == [1.5, 2.5, None, None, 7]
    with pytest.raises(LedgerRefused, match="mixed_numbers"):
        column("1,50", "3.50")


def test_a_spreadsheets_numbers_are_never_ambiguous_and_do_not_decide_its_text():
    rows = [["external_id", "amount"], ["a", 1.234], ["b", 0.1 + 0.2]]
    assert [row.amount for row in read(workbook(s=rows), locale="pt_BR").rows] == [Decimal("1.234"), Decimal("0.3")]
    with pytest.raises(LedgerRefused, match="ambiguous_numbers"):
        read(workbook(s=[*rows, ["c", "3.000"]]))


@pytest.mark.parametrize(
    ("header", "amount", "currency"),
    [("Valor (R$)", 150, "BRL"), ("Monto [USD]", 150, "USD"), ("Valor (centavos)", 1.5, ""), ("amount_cents", 1.5, "")],
)
def test_the_headers_unit_counts(header, amount, currency):
    (row,) = column("150", header=header)
    assert (row.amount, row.currency) == (amount, currency)


def test_debit_and_credit_give_the_sign():
    assert [row.amount for row in column("100,00;", "R$ -;30,00", ";", header="Débito;Crédito")] == [-100, 30, None]
    assert [row.amount for row in column("100,00;D", "30,00;C", header="Valor;D/C")] == [-100, 30]
    assert [row.amount for row in column("-100;", ";30", header="Saída;Entrada")] == [-100, 30]
    assert [row.amount for row in column("100;", "-30;", header="Debe;Haber")] == [-100, 30]


def test_a_currency_column_wins_over_the_header_and_must_agree_with_the_cell():
    rows = column("1;Dólar (usd)", "1;", "R$ 1;COP", "1;conchas", header="Valor (R$);Moeda")
    assert [row.problem.flaw if row.problem else row.currency for row in rows] == ["USD", "BRL", *["bad_currency"] * 2]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(-(10**13), 10**13), min_size=1), st.sampled_from(["pt_BR", "es_CO", "en_US", "fr_FR"]))
def test_whatever_a_locale_writes_is_read_back(cents, locale):
    amounts = [Decimal(units).scaleb(-2) for units in cents]
    cells = [format_currency(amount, "BRL", locale=locale, format_type="accounting") for amount in amounts]
    assert [row.amount for row in column(*cells)] == amounts
