"""The wallet of docs/handlers.md, as it is printed there."""

import sys
from collections import Counter
from decimal import Decimal
from itertools import permutations
from types import ModuleType

import pytest

from ingest import handlers
from ingest.testing import play
from tests.histories import CASES, pix
from tests.manual import examples

WALLET, ITS_TEST, _ = examples("docs/handlers.md", "python")
PAID = pix("pix.charge.paid", fee_amount=10_000)


@pytest.fixture
def wallet(monkeypatch):
    monkeypatch.setattr(handlers, "_registry", {})
    monkeypatch.setenv("WALLET", ":memory:")
    monkeypatch.setitem(sys.modules, "wallet", module := ModuleType("wallet"))
    exec(WALLET, vars(module))
    yield module
    module.database.close()


def post(wallet, provider, bodies):
    """Into an empty wallet, each change twice. Gives the balances that are not zero."""
    wallet.database.execute("DELETE FROM entries")
    for change in play(provider, bodies).changes * 2:
        wallet.post(change)
    accounts = wallet.database.execute("SELECT DISTINCT account, currency FROM entries").fetchall()
    return {account: balance for account in accounts if (balance := wallet.balance(*account))}


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=case["name"], marks=[pytest.mark.slow] * (len(case["bodies"]) > 5)) for case in CASES],
)
def test_it_equals_the_payments_in_every_order(wallet, case):
    payments, known, standing = play(case["provider"], case["bodies"]).payments, Counter(), Counter()
    for payment in payments:
        account = payment.external_id, payment.currency
        if payment.net is None:  # Its settlement stands if it came before what contradicts it.
            standing[account] += (1 if payment.direction == "in" else -1) * (payment.amount or 0) - payment.fee
        elif payment.kind not in ("card", "ledger"):
            known[account] += payment.net
    assert all(
        one["net"] is None or Decimal(one["net"]) in [p.net for p in payments]
        for one in case["payments"]
        if "net" in one
    )
    right = [{account: net for account, net in sums.items() if net} for sums in (known, standing or known)]
    for bodies in permutations(case["bodies"]):
        assert post(wallet, case["provider"], bodies) in right, bodies


def refund(reais, id):
    return pix("pix.payout.returned", amount=reais * 10_000, return_e2e_id=id)


@pytest.mark.parametrize(
    ("bodies", "balance"),
    [
        ([PAID, refund(30, "D1"), refund(20, "D2")], 49),
        (
            [
                PAID,
                pix("pix.refund.completed", status="completed"),
                pix("pix.infraction.resolved", analysis_result="AGREED"),
            ],
            -1,
        ),
        ([PAID | {"external_id": None, "fee_amount": None}, PAID], 99),
        ([pix("pix.payout.queued"), pix("pix.payout.failed")], 0),
    ],
    ids=["two refunds", "a lost dispute", "corrections", "a failed payout"],
)
def test_it_handles_what_a_wallet_on_events_got_wrong(wallet, bodies, balance):
    for order in permutations(bodies):
        assert post(wallet, "minhakonta", order) == ({("order-1", "BRL"): balance} if balance else {})


def test_the_manuals_own_test_passes(wallet):
    exec(ITS_TEST, module := {})
    module["test_a_lost_dispute_is_debited_once"]()
