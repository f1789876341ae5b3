from decimal import Decimal
from functools import partial

import pytest

from ingest.testing import play
from tests.unit.providers import playing

outcome, moved, facts = (partial(one, "asaas") for one in (playing.outcome, playing.moved, playing.facts))
PAYMENT = {"id": "pay_1", "externalReference": "order1", "value": 100, "netValue": Decimal("97.5"), "refunds": None}
TRANSFER = {"id": "tr_1", "externalReference": "out1", "value": Decimal("13.25"), "transferFee": 2}
SETTLED = "order1 in settled 100.00 2.50 0.00 97.50"


def event(type, day, **more):
    name, about = ("transfer", TRANSFER) if type.startswith("TRANSFER") else ("payment", PAYMENT)
    named = type if name == "transfer" else f"PAYMENT_{type}"
    return {"id": f"evt_{type}&{day}", "event": named, "dateCreated": f"2026-11-{day:02} 22:00:00", name: about | more}


def refund(value, status="DONE", day=10):
    return {"value": value, "status": status, "dateCreated": f"2026-11-{day} 09:00:00"}


PAID = {"paymentDate": "2026-11-05"}
CREATED, CONFIRMED, RECEIVED = event("CREATED", 1), event("CONFIRMED", 2), event("RECEIVED", 5, **PAID)


def test_an_unpaid_charge_has_no_fee_and_an_overdue_one_can_be_paid():
    unpaid = CREATED, event("OVERDUE", 3), event("UPDATED", 6)
    assert outcome(*unpaid) == ["order1 in created 100.00 0.00 0.00 0.00"]
    assert outcome(*unpaid, event("RECEIVED", 5, value=102)) == ["order1 in settled 102.00 4.50 0.00 97.50"]


def test_an_update_of_a_paid_charge_neither_pays_it_nor_calls_it_unpaid():
    assert outcome(event("UPDATED", 6, status="RECEIVED", **PAID)) == []


def test_a_confirmed_card_is_money_on_the_day_of_its_credit_in_sao_paulo():
    assert outcome(CREATED, CONFIRMED) == ["order1 in processing 100.00 0.00 0.00 0.00 clearing"]
    assert outcome(CREATED, CONFIRMED, RECEIVED) == [SETTLED]
    assert moved(CONFIRMED, RECEIVED) == moved(event("RECEIVED", 7, **PAID)) == ["2026-11-05 settled 97.50"]


@pytest.mark.parametrize("field", ["status", "billingType"])
def test_cash_never_reached_asaas(field):
    cash, undone = event("RECEIVED", 2, **{field: "RECEIVED_IN_CASH"}), event("RECEIVED_IN_CASH_UNDONE", 3)
    assert outcome(CREATED, cash) == ["order1 in cancelled 100.00 0.00 0.00 0.00"]
    assert outcome(CREATED, cash, undone) == ["order1 in created 100.00 0.00 0.00 0.00"]
    assert outcome(cash, undone, RECEIVED) == [SETTLED]


def test_the_later_of_a_deletion_and_a_restoration_counts():
    both = CREATED, event("DELETED", 2), event("RESTORED", 3)
    assert outcome(*both) == ["order1 in created 100.00 0.00 0.00 0.00"]
    assert outcome(*both, event("DELETED", 4)) == ["order1 in cancelled 100.00 0.00 0.00 0.00"]


def test_equal_refunds_with_no_ids_count_once_each():
    lists = [refund(10, "PENDING"), refund(10)], [refund(Decimal("10.00")), refund(5, "CANCELLED"), refund(10)]
    bodies = [RECEIVED, *(event("PARTIALLY_REFUNDED", 10 + n, refunds=one, **PAID) for n, one in enumerate(lists))]
    assert outcome(*bodies) == ["order1 in partially_returned 100.00 2.50 20.00 77.50"]
    assert moved(*bodies) == ["2026-11-05 settled 97.50", *["2026-11-10 returned -10.00"] * 2]
    keys = [one.movement_key for one in play("asaas", bodies).events if one.type == "PAYMENT_PARTIALLY_REFUNDED"]
    assert len(set(keys)) == 2


def test_a_whole_refund_keeps_the_fee():
    first = event("PARTIALLY_REFUNDED", 10, refunds=[refund(30)], **PAID)
    rest = event("REFUNDED", 11, refunds=[refund(30), refund(70, day=11)], **PAID)
    assert outcome(RECEIVED, first, rest) == outcome(RECEIVED, rest) == ["order1 in returned 100.00 2.50 100.00 -2.50"]


@pytest.mark.parametrize("type", ["REFUND_IN_PROGRESS", "REFUND_DENIED", "PARTIALLY_REFUNDED", "REFUNDED"])
def test_a_refund_that_is_not_done_moves_nothing(type):
    assert outcome(RECEIVED, event(type, 10, refunds=[refund(100, "PENDING")], **PAID)) == [SETTLED]


def test_a_refund_stands_in_for_a_receipt_that_never_came():
    alone = event("PARTIALLY_REFUNDED", 10, refunds=[refund(30)], **PAID)
    assert outcome(alone) == ["order1 in partially_returned 100.00 2.50 30.00 67.50 incomplete"]
    assert moved(alone, RECEIVED) == ["2026-11-05 settled 97.50", "2026-11-10 returned -30.00"]


def test_a_refund_does_not_make_a_confirmed_card_available():
    part, whole = event("PARTIALLY_REFUNDED", 3, refunds=[refund(30)]), event("REFUNDED", 3, refunds=[refund(100)])
    assert outcome(CONFIRMED, part) == ["order1 in processing 100.00 0.00 0.00 0.00 clearing"]
    assert outcome(CONFIRMED, part, RECEIVED) == ["order1 in partially_returned 100.00 2.50 30.00 67.50"]
    assert outcome(CONFIRMED, whole) == ["order1 in returned 100.00 2.50 100.00 -2.50"]


def chargeback(**more):
    types = ("CHARGEBACK_REQUESTED", "CHARGEBACK_DISPUTE", "AWAITING_CHARGEBACK_REVERSAL")
    return [event(type, 10 + day, **more) for day, type in enumerate(types)]


def test_a_chargeback_that_is_won_is_not_paid_again():
    opened, defended, won = chargeback(**PAID)
    assert outcome(RECEIVED, opened) == [f"{SETTLED} open"]
    history = RECEIVED, opened, defended, won, event("RECEIVED", 14, **PAID)
    assert outcome(*history) == [f"{SETTLED} won"]
    assert moved(*history) == ["2026-11-05 settled 97.50"]
    assert outcome(CONFIRMED, *chargeback(), event("CONFIRMED", 14)) == [
        "order1 in processing 100.00 0.00 0.00 0.00 won clearing"
    ]


@pytest.mark.parametrize("said", [{}, {"chargeback": {"status": "DISPUTE_LOST"}}, {"refunds": [refund(30)]}])
@pytest.mark.parametrize("paid", [RECEIVED, CONFIRMED])
def test_a_chargeback_that_is_lost_takes_what_was_left(said, paid):
    assert outcome(paid, *chargeback()[:2], event("REFUNDED", 14, **said)) == [
        "order1 in returned 100.00 2.50 100.00 -2.50 lost"
    ]


def test_a_refund_after_a_win_leaves_the_win():
    assert outcome(RECEIVED, *chargeback(), event("REFUNDED", 20, refunds=[refund(100)])) == [
        "order1 in returned 100.00 2.50 100.00 -2.50 won"
    ]


@pytest.mark.parametrize(
    ("type", "wanted"),
    [
        ("BLOCKED", "held 13.25 0.00 0.00 0.00"),
        ("DONE", "settled 13.25 2.00 0.00 -15.25"),
        ("FAILED", "failed 13.25 0.00 0.00 0.00"),
        ("CANCELLED", "cancelled 13.25 0.00 0.00 0.00"),
    ],
)
def test_a_transfer(type, wanted):
    steps = event("TRANSFER_CREATED", 1), event("TRANSFER_IN_BANK_PROCESSING", 2), event(f"TRANSFER_{type}", 3)
    assert outcome(*steps) == [f"out1 out {wanted}"]


def test_the_whole_id_tells_events_apart_and_old_bodies_have_none():
    other = RECEIVED | {"id": "evt_RECEIVED&6", "payment": PAYMENT | {"id": "pay_2"}}
    old = {"event": "PAYMENT_RECEIVED", "payment": RECEIVED["payment"]}
    assert len(play("asaas", [RECEIVED, other, other | {"dateCreated": None}, old, old]).events) == 3
    assert outcome(RECEIVED, other, old) == [SETTLED] * 2


@pytest.mark.parametrize(
    ("odd", "problem"),
    [
        (event("RECEIVED", 1, value="R$ 1"), "amount"),
        (event("RECEIVED", 1, netValue=101), "net"),
        (event("RECEIVED", 1, id=None), "transaction_id"),
        (event("PARTIALLY_REFUNDED", 1, refunds=[refund({})]), "return_amount"),
        (event("TRANSFER_DONE", 1, status="FAILED"), "status"),
    ],
)
def test_what_cannot_be_read_is_named(odd, problem):
    assert [(one.problem, one.effect) for one in facts(odd)] == [(problem, None)]
