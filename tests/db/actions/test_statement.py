from dataclasses import astuple
from datetime import date
from decimal import Decimal

from django.db.models import Sum

from ingest.actions.statement import statement, totals_of, unknown_payments
from ingest.models.payments import Payment
from tests.histories import make_source, mono, pix, receive
from tests.ledgers import paid, returned

YEAR = (date(2026, 1, 1), date(2026, 12, 31))


def sums(lines):
    return [(line.day.isoformat(), *astuple(line.sums)) for line in lines]


def test_each_movement_counts_on_its_own_local_day(db):
    source = make_source()
    receive(source, paid(1, "2026-03-01T02:59", fee_amount=350), paid(2, "2026-02-28T12:00", "pix.charge.paid"))
    february = [("2026-02-28", 100, 100, Decimal("0.035"), 0, 0, 0, Decimal("-0.035"))]
    assert sums(statement([source], *YEAR)) == february

    receive(source, returned(1, "2026-03-01T03:00"), paid(2, "2026-03-02T12:00", "pix.refund.requested"))
    lines = statement([source], *YEAR)
    assert sums(lines) == [*february, ("2026-03-01", 0, 0, 0, 30, 0, 0, 30), ("2026-03-02", 0, 0, 0, 0, 100, 0, 0)]
    assert totals_of(lines)["BRL"].net == Payment.objects.aggregate(net=Sum("net"))["net"]


def test_a_reversal_is_taken_back_on_its_own_day(db):
    source = make_source("mono", "mono")
    declined = mono("bank_transfer_change_final_state", state="declined", updated_at="2026-12-02T15:00:00Z")
    receive(source, mono("bank_transfer_approved", state="approved"), declined)
    assert [(line.sums.gross_out, line.sums.net) for line in statement([source], *YEAR)] == [
        (2400, -2400),
        (-2400, 2400),
    ]


def test_sources_accounts_and_currencies_stay_apart(db):
    pesos, reais = make_source("mono", "mono"), make_source()
    receive(pesos, mono("account_credited", "tx_1"), mono("account_credited", "tx_2", currency="USD"))
    receive(reais, paid(1, account_id=1), paid(2, account_id=2))
    lines = statement([reais, pesos], *YEAR)
    assert [(line.source, line.account, line.currency) for line in lines] == [
        ("mono", "", "COP"),
        ("mono", "", "USD"),
        ("pix", "1", "BRL"),
        ("pix", "2", "BRL"),
    ]
    assert {currency: own.net for currency, own in totals_of(lines).items()} == {"BRL": -200, "COP": 2400, "USD": 2400}


def test_a_later_conflict_leaves_the_settled_month_as_it_was(db):
    source, september = make_source(), (date(2026, 9, 1), date(2026, 9, 30))
    [event] = receive(source, paid(1, "2026-09-10T12:00"))
    before = statement([source], *september)
    assert unknown_payments([source], *YEAR) == []
    receive(source, pix("pix.payout.failed", 1, completed_at="2026-10-05T12:00:00Z"))
    assert statement([source], *YEAR) == before
    assert totals_of(before)["BRL"].net == -100
    assert unknown_payments([source], *september) == [event.payment_id]


def test_a_return_that_waits_for_its_payment_is_in_no_sum_and_is_named(db):
    source = make_source()
    [event] = receive(source, returned(1))
    assert (statement([source], *YEAR), unknown_payments([source], *YEAR)) == ([], [event.payment_id])
    assert unknown_payments([source], date(2026, 1, 1), date(2026, 11, 30)) == []
