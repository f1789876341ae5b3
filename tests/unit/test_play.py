"""The journal's rules, through `ingest.testing.play`."""

import subprocess
import sys
from collections import Counter
from itertools import permutations
from random import Random

import pytest

from ingest.providers import PROVIDERS
from ingest.testing import play, samples
from tests.histories import CASES, mono, pix

PAID = pix("pix.charge.paid", fee_amount=10_000, paid_at="2026-09-30T15:00Z")
CONFIRMED = pix("pix.payout.confirmed", paid_at="2026-09-30T15:00Z")
BLOCKED, COMPLETED = pix("pix.refund.requested"), pix("pix.refund.completed", status="completed")
AGREED = pix("pix.infraction.resolved", analysis_result="AGREED")


def returned(reais, id=None, type="pix.payout.returned"):
    return pix(type, amount=reais * 10_000, return_e2e_id=id)


def journal(*bodies):
    changes = play("mono" if "event" in bodies[0] else "minhakonta", bodies).changes
    return [(change.type.removeprefix("payment."), change.net, change.blocked) for change in changes]


def money_by_key(provider, bodies):
    changes = play(provider, bodies).changes
    moved = Counter()
    for change in changes:
        moved[changes[change.corrects - 1].key if change.corrects else change.key] += change.net
    return {key: net for key, net in moved.items() if net}


def assert_adds_up(played):
    assert len({change.key for change in played.changes}) == len(played.changes)
    payments = [payment for payment in played.payments if payment.kind not in ("card", "ledger")]
    for field in ("net", "blocked"):
        sums = Counter()
        for sign, rows in ((1, played.changes), (-1, payments)):
            for row in rows:
                sums[row.external_id, row.currency] += sign * (getattr(row, field) or 0)
        unknown = {payment.external_id for payment in payments if getattr(payment, field) is None}
        assert {key for key, left in sums.items() if left and key[0] not in unknown} == set()


@pytest.mark.parametrize(
    ("bodies", "changes"),
    [
        (
            [PAID, returned(30, "D1"), returned(20, "D2")],
            [("settled", 99, 0), ("returned", -30, 0), ("returned", -20, 0)],
        ),
        ([returned(30, "D1"), PAID], [("settled", 99, 0), ("returned", -30, 0)]),
        (
            [pix("pix.payout.queued"), pix("pix.payout.held"), pix("pix.payout.processing"), pix("pix.payout.failed")],
            [("pending", 0, 0), ("pending", 0, 0), ("failed", 0, 0)],
        ),
        (
            [PAID, BLOCKED, COMPLETED, AGREED],
            [
                ("settled", 99, 0),
                ("disputed", 0, 100),
                ("disputed", 0, -100),
                ("returned", -100, 0),
                ("disputed", 0, 0),
            ],
        ),
        ([BLOCKED], [("disputed", 0, 100)]),
        (
            [PAID, *(pix("pix.infraction.created", infraction_id=one) for one in "ab")],
            [("settled", 99, 0), ("disputed", 0, 0), ("disputed", 0, 0)],
        ),
        ([CONFIRMED, pix("pix.payout.failed"), returned(30)], [("settled", -100, 0), ("conflicted", 0, 0)]),
        (
            [
                pix("pix.payout.processing", created_at="2026-09-30T14:00Z"),
                returned(30),
                CONFIRMED | {"fee_amount": 10_000},
            ],
            [("pending", 0, 0), ("settled", -100, 0), ("returned", 30, 0), ("corrected", -1, 0)],
        ),
        (
            [mono("bank_transfer_approved", minute=1), mono("bank_transfer_rejected", minute=2)],
            [("settled", -2400, 0), ("reversed", 2400, 0)],
        ),
        ([mono("card_transaction.withdrawal"), mono("ledger_account_transaction_created", operation_type="debit")], []),
    ],
)
def test_a_history_posts(bodies, changes):
    assert journal(*bodies) == changes


def test_an_inherited_external_id_moves_the_money_with_two_changes_that_cancel():
    paid = pix("pix.charge.paid", tx_id="qr", external_id=None)
    first, *move = play("minhakonta", [paid, pix("pix.charge.created", 2, tx_id="qr", external_id="cart")]).changes
    assert [(one.type, one.corrects, one.external_id, one.net) for one in move] == [
        ("payment.corrected", first.id, "cart", 100),
        ("payment.corrected", first.id, None, -100),
    ]


def test_a_join_cancels_what_was_posted_twice_and_nothing_else():
    halves = [CONFIRMED | {"end_to_end_id": None}, CONFIRMED | {"transaction_id": None}, pix("pix.payout.held")]
    assert journal(*halves) == [("settled", -100, 0), ("settled", -100, 0), ("corrected", 100, 0)]
    halves[0] = pix("pix.payout.queued", end_to_end_id=None)
    assert journal(*halves) == [("pending", 0, 0), ("settled", -100, 0)]


@pytest.mark.parametrize(
    "bodies",
    [
        [
            PAID,
            returned(30, "D1"),
            returned(30, "D1", "pix.refund.completed") | {"status": "settled"},
            returned(20, "D2"),
        ],
        [CONFIRMED, returned(30), returned(20), returned(30, type="pix.return.received")],
        [PAID, BLOCKED, COMPLETED, AGREED],
        [PAID, *(COMPLETED | {"amount": amount, "analysis_result": "AGREED"} for amount in (100_000, 200_000))],
        [pix("pix.payout.processing"), returned(30, "D1"), CONFIRMED],
        [mono(f"bank_transfer_{word}", minute=n) for n, word in enumerate(["approved", "rejected", "approved"])],
    ],
)
def test_every_order_gives_the_same_money_under_the_same_keys_and_events_share_them(bodies):
    provider = "mono" if "event" in bodies[0] else "minhakonta"
    wanted = money_by_key(provider, bodies)
    assert {event.movement_key for event in play(provider, bodies).events} - {None} == set(wanted)
    for order in permutations(bodies):
        assert money_by_key(provider, order) == wanted
        assert {event.movement_key for event in play(provider, order).events} <= {*wanted, None}


def test_keys_never_change():
    keys = [change.key for change in play("minhakonta", [PAID, returned(30, "D1"), returned(20)], "pix").changes]
    assert keys == [
        "6f00431f-9f5d-e2bb-aa23-b0ede4faf6d4",
        "6eb0537a-6df6-1321-cb24-5c8786d2cc8b",
        "f431c1a9-8906-373d-d751-c1253adaf9bb",
    ]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_sample_and_case_adds_up_after_each_body_in_shuffled_orders(provider):
    dice = Random(1)
    for bodies in [*samples(provider).values(), *(case["bodies"] for case in CASES if case["provider"] == provider)]:
        for order in (bodies, bodies[::-1], dice.sample(bodies, len(bodies))):
            for length in range(1, len(order) + 1):
                assert_adds_up(play(provider, order[:length]))


def test_it_needs_no_django_and_takes_bytes_and_repeats():
    code = (
        "import sys; from ingest.testing import play, samples; import json\n"
        "bodies = samples('minhakonta')['charge']\n"
        "played = play('minhakonta', [*bodies, *(json.dumps(body).encode() for body in bodies), b'junk'])\n"
        "print(len(played.events) == len(bodies), played.payments[0].state, 'django' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env={}) == "True settled False\n"
    with pytest.raises(ValueError, match="minhakonta, mono"):
        play("stripe", [])
