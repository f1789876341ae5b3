from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.rules.ledger.rows import Flaw, Problem, Row
from ingest.rules.matching import PaymentSnapshot, Totals, match, unlisted

OPEN = PaymentSnapshot(1, "BRL", "held", Decimal(0))
FAILED = PaymentSnapshot(2, "BRL", "failed", Decimal(0))
CONFLICT = PaymentSnapshot(3, "BRL", "conflict", None)


def settled(gross, returns=0, fees=0, currency="BRL"):
    gross, returns, fees = map(Decimal, (gross, returns, fees))
    return PaymentSnapshot(
        4, currency, "settled", gross + returns - fees, date(2026, 11, 3), False, gross, returns, fees
    )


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
    assert (line.outcome, line.expected, line.actual) == ("unreadable", None, 100)


@pytest.mark.parametrize(("gross", "actual"), [(30, "29.95"), (-30, "30.05")])
def test_the_net_basis_takes_fees_in(gross, actual):
    assert match(rows(30), [settled(gross, fees="0.05")], "BRL", net=True)[0].actual == Decimal(actual)


def test_a_row_takes_its_payments_currency_else_the_sources():
    assert match(rows(5), [settled(5, currency="USD")], "COP", net=False)[0].currency == "USD"
    assert match(rows(5), [], "COP", net=False)[0].currency == "COP"


def test_currencies_never_mix():
    lines = match(rows(5, currency="USD") + rows(5, currency="COP"), [settled(5, currency="COP")], "COP", net=False)
    assert [(line.outcome, line.actual, line.hints) for line in lines] == [
        ("amount_differs", 0, ["other_currency"]),
        ("matched", 5, []),
    ]


def test_pesos_are_compared_to_the_centavo():
    assert match(rows("2400.00"), [settled("2400.01", currency="COP")], "COP", False)[0].outcome == "amount_differs"


money = st.decimals(-(10**9), 10**9, places=4)
attempts = st.lists(st.builds(settled, money, money, money) | st.sampled_from([OPEN, FAILED, CONFLICT]), max_size=3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.lists(money, max_size=3), attempts), max_size=8), st.booleans())
def test_the_bridge_ties_out_exactly(groups, net):
    totals, lines = Totals(), []
    for amounts, own in groups:
        lines += match(rows(*amounts), own, "BRL", net) if amounts else [unlisted(None, [one], net) for one in own]
    for line in lines:
        totals.add(line)
    stored = Totals.from_json(totals.to_json())
    assert stored.ledger == sum(abs(sum(amounts)) for amounts, _ in groups)
    assert stored.ledger + sum(stored.bridge.values()) == sum(line.actual or 0 for line in lines)
