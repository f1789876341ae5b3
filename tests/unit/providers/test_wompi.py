import hashlib
from functools import partial

import pytest

from ingest.providers import encode
from ingest.testing import play
from tests.unit.providers import playing
from tests.unit.providers.playing import SECRET

outcome, moved, facts = (partial(one, "wompi") for one in (playing.outcome, playing.moved, playing.facts))
NOON = 1793725200  # 2026-11-03 in Bogotá.
DAY = 86400
CARD = {"id": "t-1", "amount_in_cents": 2500000, "reference": "order1", "currency": "COP"}
PAYOUT = {"id": "p-1", "payoutId": "batch-1", "amountInCents": 700000, "reference": "out1"}


def event(status, timestamp=NOON, about=CARD, name="transaction", signed=None, **more):
    about = about | {"status": status, **more}
    signed = signed or [key for key in ("id", "status", "amount_in_cents", "amountInCents") if key in about]
    checksum = hashlib.sha256("".join(map(str, [*map(about.get, signed), timestamp, SECRET])).encode()).hexdigest()
    signature = {"properties": [f"{name}.{key}" for key in signed], "checksum": checksum}
    return {"event": f"{name}.updated", "data": {name: about}, "signature": signature, "timestamp": timestamp}


def altered(body, **more):
    return body | {"data": {"transaction": body["data"]["transaction"] | more}}


def verdict(body):
    return playing.verdict("wompi", encode(body))


APPROVED = event("APPROVED")


def test_a_second_try_is_another_payment():
    assert outcome(event("PENDING", id="t-0"), event("DECLINED", id="t-0"), APPROVED) == [
        "order1 in failed 25000.00 0.00 0.00 0.00",
        "order1 in settled 25000.00 0.00 0.00 25000.00",
    ]


@pytest.mark.parametrize(("later", "day"), [(DAY, "04"), (0, "03"), (-DAY, "03")])
def test_a_void_reverses_the_approval_whatever_its_time(later, day):
    void = event("VOIDED", NOON + later, finalized_at="2026-11-03T17:00:00Z")
    assert outcome(APPROVED, void, event("APPROVED", NOON + 2 * DAY)) == [
        "order1 in failed 25000.00 0.00 0.00 0.00 reversed"
    ]
    assert moved(APPROVED, void) == ["2026-11-03 settled 25000.00", f"2026-11-{day} reversed -25000.00"]
    played = play("wompi", [APPROVED, void])
    assert [one.movement_key for one in played.events] == [change.key for change in played.changes]


def test_an_approval_that_comes_after_its_void_tells_handlers_to_move_nothing():
    _, approval = play("wompi", [event("VOIDED"), APPROVED]).events
    assert (approval.superseded, approval.movement_key) == (True, None)


def test_approved_and_declined_is_a_conflict():
    assert outcome(APPROVED, event("DECLINED", NOON + 5)) == ["order1 in conflict 25000.00 0.00 0.00 ?"]


def test_payouts_share_the_type_and_their_batch_is_no_payment():
    steps = [event(status, NOON * 1000 + 5, PAYOUT) for status in ("READY_TO_FILE", "APPROVED")]
    batch = event("TOTAL_PAYMENT", NOON * 1000, {"id": "batch-1", "amountInCents": 700000}, "payout")
    assert outcome(*steps, batch) == ["out1 out settled 7000.00 0.00 0.00 -7000.00"]
    assert moved(*steps) == ["2026-11-03 settled -7000.00"]
    assert set(map(verdict, [*steps, batch, event("APPROVED", about={"id": "n"}, name="nequi_token")])) == {"verified"}
    assert facts(event("FAILED", about=PAYOUT, failureReason={"code": "C01"}))[0].reason == "C01"


def test_a_copy_with_other_unsigned_content_is_never_a_second_event():
    upper = APPROVED["signature"] | {"checksum": APPROVED["signature"]["checksum"].upper()}
    copies = [
        APPROVED | {"sent_at": "2026-11-04T00:00:00Z"},
        altered(APPROVED, reference="order2") | {"signature": upper},
        altered(APPROVED, currency="USD"),
        altered(APPROVED, payoutId="batch-1"),
        APPROVED | {"event": "payout.updated"},
    ]
    assert set(map(verdict, copies)) == {"verified"}
    assert [one.external_id for one in play("wompi", [APPROVED, *copies]).events] == ["order1"]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (event("APPROVED", signed=["amount_in_cents", "reference", "id", "status"]), "verified"),
        (altered(APPROVED, amount_in_cents=1), "mismatch"),
        (APPROVED | {"timestamp": NOON + 1}, "mismatch"),
        (event("APPROVED", signed=["id", "status"]), "malformed"),
        (altered(event("APPROVED", about=PAYOUT), amount_in_cents=9), "malformed"),
        (altered(APPROVED, amount_in_cents=25000001) | {"timestamp": int(str(NOON)[1:])}, "malformed"),
        (APPROVED | {"signature": APPROVED["signature"] | {"properties": []}}, "malformed"),
        (APPROVED | {"signature": "text"}, "malformed"),
        ({"event": "transaction.updated"}, "missing"),
        ([], "missing"),
    ],
)
def test_the_checksum_must_match_and_cover_the_money(body, wanted):
    assert verdict(body) == wanted


@pytest.mark.parametrize(("odd", "problem"), [(event("NEW"), "status"), (event("APPROVED", currency="$"), "currency")])
def test_what_cannot_be_read_is_named(odd, problem):
    assert [(one.problem, one.effect) for one in facts(odd)] == [(problem, None)]
