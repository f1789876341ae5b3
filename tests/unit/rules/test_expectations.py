from datetime import UTC, datetime
from decimal import Decimal
from itertools import permutations

import pytest

from ingest.rules.expectations import Attempt, Terms, judge, unannounced


def day(number):
    return number and datetime(2026, 11, number, tzinfo=UTC)


def terms(id=1, amount=30, not_before=None, direction="out"):
    return Terms(id, direction, Decimal(amount), day(not_before))


def paid(id=1, state="settled", amount=30, direction="out", kind="payout"):
    """It reached its state on the day of its id."""
    return Attempt(id, kind, direction, state, amount and Decimal(amount), day(id))


@pytest.mark.parametrize(
    "expected, attempts, results",
    [
        ([terms()], [], [("waiting", None)]),
        ([terms()], [paid()], [("met", 1)]),
        ([terms()], [paid(state="returned")], [("met", 1)]),
        ([terms()], [paid(state="returned", amount=None)], [("waiting", 1)]),
        ([terms()], [paid(state="conflict")], [("waiting", 1)]),
        ([terms()], [paid(amount=29)], [("differs", 1)]),
        ([terms()], [paid(direction="in")], [("differs", 1)]),
        ([terms()], [paid(amount=29), paid(2)], [("met", 2)]),
        ([terms()], [paid(state="failed"), paid(2, "expired")], [("failed", 2)]),
        ([terms()], [paid(state="failed"), paid(2, "processing")], [("waiting", 2)]),
        ([terms()], [paid(state="failed"), paid(2)], [("met", 2)]),
        ([terms()], [paid(state="failed", direction="in")], [("waiting", None)]),
        ([terms(not_before=3)], [paid(), paid(2, "failed")], [("waiting", None)]),
        ([terms(), terms(2)], [paid()], [("met", 1), ("waiting", None)]),
        ([terms(), terms(2, not_before=2)], [paid(), paid(2)], [("met", 1), ("met", 2)]),
        ([terms(amount=29), terms(2)], [paid()], [("waiting", None), ("met", 1)]),
    ],
)
def test_status_in_any_order(expected, attempts, results):
    for order in permutations(attempts):
        assert [result for _, result in sorted(judge(expected[::-1], order).items())] == results


@pytest.mark.parametrize(
    "expected, attempts, alarming",
    [
        ([], [paid(state="processing"), paid(2, "failed"), paid(3, kind="transfer")], [1, 2, 3]),
        ([], [paid(direction="in", kind="collection")], []),
        ([terms()], [paid(state="failed"), paid(2, "queued", amount=None)], []),
        ([terms()], [paid(state="failed"), paid(2)], []),
        ([terms()], [paid(), paid(2)], [2]),
        ([terms()], [paid(), paid(2, "processing")], [2]),
        ([terms()], [paid(amount=3000, state="processing")], [1]),
        ([terms(direction="in")], [paid()], [1]),
        ([terms(), terms(2)], [paid(), paid(2)], []),
    ],
)
def test_unannounced_payouts(expected, attempts, alarming):
    assert [one.id for one in unannounced(expected, attempts, judge(expected, attempts))] == alarming
