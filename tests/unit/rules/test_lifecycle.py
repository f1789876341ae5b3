from decimal import Decimal
from itertools import permutations

import pytest

from ingest.rules.keys import superseded
from ingest.rules.outcomes import Recorded
from tests.histories import mono, pix
from tests.unit.rules.folding import NOON, entries, folded, read

PROCESSING, CONFIRMED, FAILED = (pix(f"pix.payout.{step}") for step in ("processing", "confirmed", "failed"))
PAID = pix("pix.charge.paid")
BLOCKED = pix("pix.refund.requested")
REFUNDED, COMPLETED = (pix("pix.refund.completed", status=status) for status in ("settled", "completed"))
AGREED, DISAGREED = (pix("pix.infraction.resolved", analysis_result=result) for result in ("AGREED", "DISAGREED"))


def returned(reais=30, id=None, type="pix.payout.returned", **fields):
    return pix(type, amount=reais * 10_000, return_e2e_id=id, **fields)


def received(reais=30, id=None):
    return returned(reais, id, "pix.return.received")


def approved(minute, **data):
    return mono("bank_transfer_approved", minute=minute, **data)


def declined(minute):
    return mono("bank_transfer_change_final_state", minute=minute, state="declined")


def of(dispute, body, reais=100):
    return body | {"infraction_id": dispute, "amount": reais * 10_000}


def opened(dispute, deadline_day):
    return pix("pix.infraction.created", infraction_id=dispute, defense_deadline=f"2026-11-{deadline_day:02}T12:00Z")


HISTORIES = {
    "a return with no id pairs with its twin": ([CONFIRMED, returned(id="D1"), received()], {"returned": 30}),
    "two of one type never pair": ([CONFIRMED, returned(), returned(note=2), received()], {"returned": 60}),
    "nor do other amounts": ([CONFIRMED, returned(), received(20)], {"returned": 50, "net": -50}),
    "refunded_amount comes first": ([CONFIRMED, returned(100, refunded_amount=10_000)], {"returned": 1}),
    "too much back": ([CONFIRMED, returned(60, "D1"), returned(60, "D2")], {"conflict": "over_returned", "net": None}),
    "two amounts, one id": ([CONFIRMED, returned(30, "D1"), received(20, "D1")], {"conflict": "return_amounts"}),
    "a credit on money in": ([PAID, received()], {"state": "conflict", "conflict": "return_direction"}),
    "a return of a failed payout": ([FAILED, returned()], {"conflict": "endings"}),
    "two settled amounts": ([CONFIRMED, pix("pix.payout.confirmed", amount=1)], {"conflict": "amounts"}),
    "both in and out": ([CONFIRMED, PAID], {"conflict": "directions"}),
    "a lone return": ([returned()], {"amount": None, "returned": 30, "net": None, "flags": ["incomplete"]}),
    "a return and a dispute": ([returned(), BLOCKED], {"kind": "collection", "direction": "in", "amount": None}),
    "no amount anywhere": ([pix("pix.payout.confirmed", amount=None)], {"state": "settled", "net": None}),
    "the furthest step fills in": (
        [pix("pix.payout.queued", amount=1), pix("pix.payout.held", fee_amount=350), CONFIRMED | {"amount": None}],
        {"amount": 100, "net": Decimal("-100.035")},
    ),
    "a block moves nothing": ([PAID, BLOCKED], {"dispute": "open", "blocked": 100, "net": 100}),
    "refunded or released": ([PAID, BLOCKED, COMPLETED], {"returned": 0, "blocked": 0, "flags": ["unconfirmed"]}),
    "confirmed by the result": ([PAID, COMPLETED, AGREED], {"dispute": "lost", "net": 0, "flags": []}),
    "agreed, not yet refunded": ([PAID, BLOCKED, AGREED], {"dispute": "lost", "returned": 0, "blocked": 100}),
    "refunded whatever the result": ([PAID, REFUNDED, DISAGREED], {"dispute": "lost", "state": "returned"}),
    "withdrawn": (
        [PAID, BLOCKED, pix("pix.infraction.resolved", status="CANCELLED")],
        {"dispute": "cancelled", "blocked": 0},
    ),
    "declined, then approved": ([declined(1), approved(2)], {"state": "settled", "net": -2400, "flags": ["reversed"]}),
    "a tie": ([declined(1), approved(1)], {"state": "conflict", "flags": []}),
    "approved with no time": ([declined(1), approved(2, updated_at=None)], {"state": "conflict"}),
    "a payout cancelled after it settled": (
        [approved(1), approved(2, state="cancelled")],
        {"state": "failed", "net": 0, "flags": ["reversed"]},
    ),
    "or before": ([approved(2), approved(1, state="cancelled")], {"state": "settled", "flags": ["reversed"]}),
    "or with no time": ([approved(1), approved(2, state="cancelled", updated_at=None)], {"conflict": "endings"}),
    "a settlement that says it failed": ([mono("outgoing_transfer.successful", state="failed")], {"net": 0}),
    "a return of the same money": ([PAID, COMPLETED, returned(100, "D1")], {"returned": 100, "flags": []}),
    "a return of other money": ([PAID, COMPLETED, returned(30, "D1")], {"returned": 30, "flags": ["unconfirmed"]}),
    "a second dispute": (
        [PAID, opened("a", 1), of("a", DISAGREED), opened("b", 9)],
        {"dispute": "open", "deadline": NOON.replace(day=9)},
    ),
    "a second dispute with no ids": ([PAID, opened(None, 1), DISAGREED, opened(None, 9)], {"dispute": "open"}),
    "one opening told twice": ([PAID, opened(None, 1), BLOCKED, DISAGREED], {"dispute": "won", "blocked": 0}),
    "no id opens no further one": (
        [PAID, opened("a", 1), BLOCKED, of("a", DISAGREED)],
        {"dispute": "won", "blocked": 0},
    ),
    "blocks add up": ([PAID, of("a", BLOCKED, 30), of("b", BLOCKED, 20)], {"blocked": 50}),
    "each has its own release": (
        [PAID, of("a", BLOCKED, 30), of("b", BLOCKED, 20), of("a", DISAGREED)],
        {"blocked": 20},
    ),
    "a result confirms only its own refund": (
        [PAID, of("a", COMPLETED, 30), of("a", DISAGREED), of("b", AGREED), of("b", COMPLETED, 20)],
        {"returned": 20, "flags": []},
    ),
    "nor, with no ids, what may be another's release": (
        [BLOCKED, of(None, BLOCKED, 20), DISAGREED, COMPLETED, AGREED],
        {"returned": 0},
    ),
    "cancelled beats expired": ([pix("pix.charge.cancelled"), pix("pix.charge.expired")], {"state": "cancelled"}),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_in_any_order(name):
    bodies, wanted = HISTORIES[name]
    for order in permutations(bodies):
        payment = folded(*order)
        assert {field: getattr(payment, field) for field in wanted} == wanted
        assert sum(movement.net for movement in payment.movements) == (payment.net or 0)


def test_a_reversal_is_a_movement_of_its_own_time():
    payment = folded(approved(1), declined(2), approved(3))
    assert [(m.kind, m.at.minute, m.net) for m in payment.movements] == [
        ("settlement", 1, -2400),
        ("reversal", 2, 2400),
        ("settlement", 3, -2400),
    ]


@pytest.mark.parametrize(
    ("bodies", "keys"),
    [
        ([PROCESSING, CONFIRMED, CONFIRMED | {"note": 2}, FAILED], [None, "k2", "k2", None]),
        ([returned(id="D1"), received(id="D1"), returned(id="D2"), CONFIRMED], ["k1", "k1", "k3", "k4"]),
        ([received(), returned(id="D1")], ["k1", "k1"]),
        ([returned(), returned(note=2), received(), received() | {"note": 2}], ["k1", "k2", "k1", "k2"]),
        ([returned(), received(id="D1"), returned(id="D1")], ["k1", "k1", "k3"]),
        ([BLOCKED, COMPLETED, AGREED, returned(100, "D1")], [None, None, "k3", "k3"]),
        ([returned(100, "D1"), COMPLETED, AGREED], ["k1", None, "k1"]),
        ([AGREED, COMPLETED], [None, "k2"]),
        ([COMPLETED, DISAGREED], [None, None]),
        ([approved(1), declined(2), approved(3)], ["k1", "k2", "k3"]),
        ([approved(1), approved(3), declined(2)], ["k1", "k1", None]),
        ([declined(2), approved(1)], [None, None]),
        ([mono("card_transaction.withdrawal")], [None]),
        ([mono("collection.paid")], [None]),
    ],
)
def test_movement_keys(bodies, keys):
    assert [entry.movement_key for entry in entries(*bodies)] == keys


@pytest.mark.parametrize(
    ("body", "state", "dispute", "wanted"),
    [
        (PROCESSING, "processing", None, False),
        (PROCESSING, "held", None, True),
        (CONFIRMED, "settled", None, False),
        (CONFIRMED, "partially_returned", None, True),
        (CONFIRMED, "failed", None, True),
        (returned(), "returned", None, False),
        (BLOCKED, "settled", "open", False),
        (BLOCKED, "settled", "won", True),
    ],
)
def test_superseded(body, state, dispute, wanted):
    assert superseded(read(body), state, dispute) is wanted


def by_hand(state, seen, returned=0):
    return Recorded(state, Decimal(100), Decimal(0), Decimal(returned), NOON, seen)


@pytest.mark.parametrize(
    ("bodies", "recorded", "state", "net"),
    [
        ([CONFIRMED, FAILED], by_hand("failed", 2), "failed", 0),
        ([CONFIRMED, FAILED], by_hand("settled", 2), "settled", -100),
        ([PROCESSING, CONFIRMED], by_hand("settled", 1), "settled", -100),
        ([PROCESSING, CONFIRMED], by_hand("failed", 1), "conflict", None),
        ([PROCESSING, returned()], by_hand("settled", 1), "partially_returned", -70),
        ([CONFIRMED, returned()], by_hand("settled", 1, returned=30), "partially_returned", -70),
        ([CONFIRMED, returned(60, "D1"), returned(60, "D2")], by_hand("settled", 3, 60), "partially_returned", -40),
        ([CONFIRMED, returned()], by_hand("failed", 2), "failed", 0),
        ([returned()], by_hand("settled", 1, returned=30), "partially_returned", -70),
    ],
)
def test_an_outcome_by_hand_overrules_only_what_it_had_seen(bodies, recorded, state, net):
    payment = folded(*bodies, recorded=recorded)
    assert (payment.state, payment.net, payment.flags) == (state, net, ["recorded_by_hand"])
    assert sum(movement.net for movement in payment.movements) == (net or 0)


@pytest.mark.parametrize(
    "body", [CONFIRMED, PAID, returned(), received(), REFUNDED], ids=lambda body: body["event_type"]
)
@pytest.mark.parametrize("status", ["failed", "REJECTED", "cancelled"])
def test_money_whose_own_status_says_that_it_failed_joins_no_payment(body, status):
    facts = read(body | {"status": status})
    assert (facts.effect, facts.problem) == (None, "status")


def test_a_paid_charge_with_no_amount_has_a_problem():
    assert read(pix("pix.charge.paid", amount=None)).problem == "amount"


def test_a_later_event_that_agrees_gives_its_amount_fee_and_time():
    confirmed = CONFIRMED | {"amount": 990_000, "fee_amount": 15_000, "paid_at": "2026-11-04T12:00Z"}
    payment = folded(PROCESSING, confirmed, recorded=by_hand("settled", 1))
    assert (payment.net, payment.settled_at) == (Decimal("-100.50"), NOON.replace(day=4))


@pytest.mark.parametrize(
    ("state", "later"), [("cancelled", CONFIRMED), ("failed", CONFIRMED), ("expired", returned()), ("settled", FAILED)]
)
def test_a_later_event_that_contradicts_an_outcome_is_a_conflict_of_its_own_kind(state, later):
    assert folded(PROCESSING, later, recorded=by_hand(state, 1)).conflict == "outcome_denied"
