from datetime import date
from decimal import Decimal

import pytest

from ingest.rules.ledger.rows import Flaw, Problem, Row
from ingest.rules.matching import match
from ingest.rules.offsets import Gap, offset
from ingest.rules.sides import Sides
from ingest.rules.snapshots import PaymentSnapshot, Period

NOVEMBER = Period(date(2026, 11, 1), date(2026, 11, 30))
BEFORE, INSIDE, AFTER = date(2026, 10, 30), date(2026, 11, 3), date(2026, 12, 1)


def unpaid(state, net=Decimal(0)):
    return PaymentSnapshot(NOVEMBER, 1, "a", "BRL", "out", state, net, is_in_period=True)


OPEN, FAILED, CONFLICT = unpaid("held"), unpaid("failed"), unpaid("conflict", None)


def settled(gross, returns=0, fees=0, currency="BRL", on=INSIDE, reversed_on=None):
    gross, returns, fees = map(Decimal, (gross, returns, fees))
    one = PaymentSnapshot(NOVEMBER, 4, "a", currency, "in" if gross > 0 else "out", "settled", gross + returns - fees)
    one.post(on, "settlement", gross, fees)
    if returns:
        one.post(INSIDE, "return", returns, Decimal(0))
    if reversed_on:
        one.post(reversed_on, "reversal", -gross, -fees)
    return one


def rows(*amounts, currency=""):
    return [Row("", 2, "a", None if amount is None else Decimal(amount), currency) for amount in amounts]


@pytest.mark.parametrize(
    ("amounts", "attempts", "outcome"),
    [
        ([100], [], "only_in_ledger"),
        ([100], [settled(100), CONFLICT], "conflict"),
        ([100], [FAILED, OPEN], "pending"),
        ([100], [FAILED], "failed"),
        ([-100], [FAILED, settled(100)], "matched"),
        ([60, 40], [settled(-100)], "matched"),
        ([-100, 30], [settled(-100, returns=30)], "matched"),
        ([70], [settled(100), settled(-30)], "matched"),
        ([100], [settled(-100), settled(-100, returns=100)], "matched"),
        (["10.01"], [settled("10.005")], "matched"),
        (["10.00"], [settled("10.005")], "amount_differs"),
        ([100], [settled(-100, returns=30)], "returned"),
        ([100], [settled(100), settled(100)], "paid_twice"),
        ([50, 50], [settled(100), settled(100)], "amount_differs"),
        ([300], [settled(100), settled(100)], "amount_differs"),
        ([100], [settled(100, on=BEFORE)], "other_period"),
        ([100], [settled(100, on=BEFORE), OPEN], "pending"),
        ([100], [settled(100, on=BEFORE), settled(100), settled(100, on=AFTER)], "matched"),
        ([100], [settled(100, on=AFTER)], "pending"),
        ([-30], [settled(100, on=BEFORE, returns=-30)], "matched"),
        ([100], [settled(100, on=BEFORE, returns=-30)], "amount_differs"),
        ([-100], [settled(100, on=BEFORE, reversed_on=INSIDE)], "matched"),
        ([100, -100], [settled(100, reversed_on=INSIDE)], "matched"),
        ([100], [settled(100, reversed_on=INSIDE)], "amount_differs"),
        ([None], [settled(100, reversed_on=INSIDE)], "failed"),
        ([None], [settled(100)], "matched"),
        ([None], [settled(100, returns=-1)], "returned"),
        ([None], [settled(100), settled(100)], "paid_twice"),
    ],
)
def test_the_first_outcome_that_fits(amounts, attempts, outcome):
    assert [line.outcome for line in match(rows(*amounts), attempts, "BRL", net=False)] == [outcome]


def test_one_unreadable_row_leaves_its_id_with_no_expected_sum():
    broken = Row("", 3, "a", problem=Problem(Flaw.BAD_AMOUNT, "B", "?"))
    (line,) = match([*rows(100), broken], [settled(100)], "BRL", net=False)
    assert (line.outcome, line.booked, line.moved) == ("unreadable", None, 100)


@pytest.mark.parametrize(("gross", "actual"), [(30, "29.95"), (-30, "-30.05")])
def test_the_net_basis_takes_fees_in(gross, actual):
    assert match(rows(30), [settled(gross, fees="0.05")], "BRL", net=True)[0].moved == Decimal(actual)


def test_a_row_takes_its_payments_currency_else_the_sources():
    assert match(rows(5), [settled(5, currency="USD")], "COP", net=False)[0].currency == "USD"
    assert match(rows(5), [], "COP", net=False)[0].currency == "COP"


def test_currencies_never_mix():
    lines = match(rows(5, currency="USD") + rows(5, currency="COP"), [settled(5, currency="COP")], "COP", net=False)
    assert [(line.outcome, line.moved, line.hints) for line in lines] == [
        ("amount_differs", 0, ["other_currency"]),
        ("matched", 5, []),
    ]


def test_pesos_are_compared_to_the_centavo():
    assert match(rows("2400.00"), [settled("2400.01", currency="COP")], "COP", False)[0].outcome == "amount_differs"


@pytest.mark.parametrize(
    ("payments", "outcome"),
    [
        ([], "matched"),
        ([FAILED], "matched"),
        ([settled(100, returns=-100)], "matched"),
        ([FAILED, settled(100, on=AFTER)], "matched"),
        ([settled(100)], "amount_differs"),
        ([settled(100, on=BEFORE)], "amount_differs"),
    ],
)
def test_a_cancelled_row_expects_nothing(payments, outcome):
    (line,) = match([Row("", 2, "a", Decimal(100), void=True)], payments, "BRL", net=False)
    assert (line.outcome, line.booked, line.hints[-1]) == (outcome, 0, "cancelled")


def test_what_is_sent_twice_and_booked_twice_matches_with_a_remark():
    (line,) = match(rows(100, 100), [settled(-100), settled(-100)], "BRL", net=False)
    assert (line.outcome, line.hints) == ("matched", ["repeated_row", "several_settled"])
    assert match(rows(100, 100), [settled(100)], "BRL", net=False)[0].hints == ["repeated_row"]


def test_a_settlement_that_a_correction_moved_counts_only_on_its_new_day():
    moved = settled(100)
    moved.post(INSIDE, "settlement", Decimal(-100), Decimal(0))
    moved.post(BEFORE, "settlement", Decimal(100), Decimal(0))
    (line,) = match(rows(100), [moved], "BRL", net=False)
    assert (line.outcome, line.moved_on) == ("other_period", BEFORE)


@pytest.mark.parametrize(
    ("booked", "has_side_columns", "money_in"),
    [
        ({10: settled(10), 20: settled(-20)}, False, "ignore"),
        ({10: settled(10), -20: settled(20)}, False, "ignore"),
        ({10: settled(10), -30: settled(-50, on=BEFORE, returns=30)}, False, "ignore"),
        ({10: settled(10), -20: settled(-20)}, False, "credit"),
        ({-10: settled(10), 20: settled(-20)}, False, "debit"),
        ({10: settled(10), -20: settled(20)}, True, "credit"),
        ({10: settled(10), -20: settled(20), -30: settled(30)}, True, "debit"),
    ],
)
def test_the_side_that_means_money_in(booked, has_side_columns, money_in):
    sides = Sides()
    for amount, payment in booked.items():
        sides.see(*match(rows(amount), [payment], "BRL", net=False))
    assert sides.money_in("", has_side_columns) == money_in
    assert sides.money_in("debit", has_side_columns) == "debit"


@pytest.mark.parametrize(
    ("gaps", "later", "cleared"),
    [
        ([(100, 0)], [], set()),
        ([(100, 0)], [100], {0}),
        ([(100, 0)], [100, -100], {0}),
        ([(100, 0)], [90], set()),
        ([(100, 0)], [-100], set()),
        ([(0, 0)], [], set()),
        ([(100, 0), (0, 100)], [], {0, 1}),
        ([(100, 0), (100, 0)], [], set()),
        ([(100, 0), (100, 0), (0, 100)], [], {1, 2}),
        ([(100, 0), (0, 60), (0, 40)], [], {0, 1, 2}),
        ([(100, -100), (-200, 0)], [], {0, 1}),
    ],
)
def test_gaps_are_offset_when_the_books_equal_what_moved(gaps, later, cleared):
    signed = [Gap(number, Decimal(booked), Decimal(moved), 1) for number, (booked, moved) in enumerate(gaps)]
    assert offset(signed, [Decimal(amount) for amount in later], "BRL") == cleared


def test_a_row_with_no_minus_that_matches_a_return_says_so():
    refunded = [settled(100, on=BEFORE, returns=-100)]
    assert [match(rows(amount), refunded, "BRL", False)[0].hints for amount in (100, -100)] == [["return_only"], []]
