from decimal import Decimal

import pytest

from ingest.rules.fees import Terms

BOUNDED = Terms(Decimal("0.10"), Decimal("0.99"), least=Decimal("0.50"), most=Decimal(5))


@pytest.mark.parametrize(("gross", "fee"), [("1", "0.50"), ("100", "1.09"), ("123.45", "1.32"), ("9000", "5")])
def test_a_fee_is_fixed_plus_percent_between_its_bounds(gross, fee):
    assert BOUNDED.fee(Decimal(gross)) == Decimal(fee)


@pytest.mark.parametrize(
    ("terms", "gross", "allowed", "refused"),
    [
        (BOUNDED, "123.45", ["1.32", "1.3221", "1.33"], ["1.31", "1.34"]),
        (BOUNDED, "100", ["1.09"], ["1.08", "1.10"]),
        (BOUNDED, "9000.55", ["5"], ["4.99", "5.01"]),
        (Terms(Decimal("0.035")), "123.45", ["0.035"], ["0.03", "0.04", "0"]),
    ],
)
def test_only_a_percentage_may_be_rounded(terms, gross, allowed, refused):
    assert [fee for fee in allowed + refused if terms.allows(Decimal(gross), Decimal(fee))] == allowed
