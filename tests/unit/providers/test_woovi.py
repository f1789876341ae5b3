import base64
from functools import partial

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from ingest.providers.woovi import signatures
from ingest.testing import play
from tests.unit.providers import playing
from tests.unit.providers.playing import SECRET

outcome, moved, facts, verdict = (
    partial(one, "woovi") for one in (playing.outcome, playing.moved, playing.facts, playing.verdict)
)
CHARGE = {"correlationID": "order1", "transactionID": "t1", "value": 5000, "fee": 80}
PIX = {"endToEndId": "E1", "value": 5000, "time": "2026-11-03T12:00:00Z", "type": "PAYMENT"}
REFUND = {"endToEndId": "D1", "value": 1000, "time": "2026-11-04T12:00:00Z", "type": "REFUND"}
CREATED = {"event": "OPENPIX:CHARGE_CREATED", "charge": CHARGE}
PAID = {"event": "OPENPIX:CHARGE_COMPLETED", "charge": CHARGE, "pix": PIX}
OLD_REFUND = {"event": "OPENPIX:TRANSACTION_REFUND_RECEIVED", "charge": CHARGE, "pix": REFUND}
PAYOUT = {"payment": {"correlationID": "out1", "value": 3000}, "transaction": {"endToEndId": "E2"}}
SETTLED = "order1 in settled 50.00 0.80 0.00 49.20"
PARTLY = "order1 in partially_returned 50.00 0.80 10.00 39.20"


def refund(event, original=PIX, **more):
    blocks = {"refundTransaction": REFUND | more, "originalTransaction": original}
    return {"event": f"PIX_TRANSACTION_REFUND_{event}", **blocks}


def dispute(event, **more):
    return {"event": f"woovi:DISPUTE_{event}", "dispute": {"endToEndId": "E1", "value": 5000, **more}}


def test_several_announcements_of_one_pix_count_once():
    bare = {"event": "woovi:TRANSACTION_RECEIVED", "pix": PIX}
    other = PAID | {"event": "OPENPIX:CHARGE_COMPLETED_NOT_SAME_CUSTOMER_PAYER"}
    assert outcome(CREATED, PAID, bare, other, {"charge": CHARGE, "pix": PIX}) == [SETTLED]
    assert len({event.movement_key for event in play("woovi", [PAID, bare, other]).events}) == 1


def test_what_was_paid_counts_and_not_what_was_asked():
    assert outcome(PAID | {"pix": PIX | {"value": 100, "fee": 5}}) == ["order1 in settled 1.00 0.05 0.00 0.95"]


def test_a_charge_that_expired_can_still_be_paid():
    expired = {"event": "OPENPIX:CHARGE_EXPIRED", "charge": CHARGE | {"status": "EXPIRED"}}
    assert outcome(CREATED, expired) == ["order1 in expired 50.00 0.00 0.00 0.00"]
    assert outcome(CREATED, expired, PAID | {"charge": expired["charge"]}) == [SETTLED]


def test_old_bodies_of_a_static_code_are_told_apart_by_their_time():
    old = [
        {"pixQrCode": {"correlationID": "till"}, "pix": {"transactionID": "t", "value": 700, "time": time}}
        for time in ("2026-11-03T12:00:00.100Z", "2026-11-03T12:00:00.200Z")
    ]
    assert outcome(*old) == ["till in settled 7.00 0.00 0.00 7.00"] * 2


def test_a_boleto_is_money_only_once_it_is_credited():
    boleto = {"value": 5200, "fee": 250}
    paid = {"event": "OPENPIX:CHARGE_COMPLETED", "charge": CHARGE, "boleto": boleto}
    credited = paid | {"event": "BOLETO_SETTLED", "boleto": boleto | {"settledAt": "2026-11-06T12:00:00Z"}}
    assert outcome(CREATED, paid) == ["order1 in processing 50.00 0.00 0.00 0.00 clearing"]
    assert outcome(CREATED, paid, credited) == ["order1 in settled 52.00 2.50 0.00 49.50"]
    assert moved(CREATED, paid, credited) == ["2026-11-06 settled 49.50"]


def test_a_boleto_that_is_paid_by_pix_settles_at_once():
    assert outcome(PAID | {"charge": CHARGE | {"type": "BOLETO"}}) == [SETTLED]


@pytest.mark.parametrize(
    "announcements",
    [[OLD_REFUND], [refund("SENT_CONFIRMED"), refund("RECEIVED_CONFIRMED")], [OLD_REFUND, refund("SENT_CONFIRMED")]],
)
def test_a_refund_counts_once_under_any_of_its_names(announcements):
    assert outcome(CREATED, PAID, *announcements) == [PARTLY]
    assert moved(PAID, *announcements) == ["2026-11-03 settled 49.20", "2026-11-04 returned -10.00"]


def test_an_old_refund_is_not_guessed_onto_one_of_two_pix_of_its_charge():
    second = PAID | {"pix": PIX | {"endToEndId": "E3"}}
    assert outcome(PAID, second, OLD_REFUND) == ["order1 in returned ? 0.00 10.00 ? incomplete", SETTLED, SETTLED]
    assert outcome(PAID, second, OLD_REFUND, refund("SENT_CONFIRMED")) == [PARTLY, SETTLED]


def test_a_rejected_refund_moves_nothing():
    assert outcome(PAID, refund("SENT_REJECTED"), refund("SENT_CONFIRMED", status="REJECTED")) == [SETTLED]


@pytest.mark.parametrize(("event", "state"), [("FAILED", "failed"), ("REMOVED", "cancelled")])
def test_a_payout_that_ends_unpaid(event, state):
    assert outcome(PAYOUT | {"event": f"OPENPIX:MOVEMENT_{event}"}) == [f"out1 out {state} 30.00 0.00 0.00 0.00"]


def test_the_original_says_which_way_a_return_went():
    returned = refund("SENT_CONFIRMED", {"endToEndId": "E2", "value": 3000, "type": "WITHDRAW"})
    assert outcome(PAYOUT | {"event": "OPENPIX:MOVEMENT_CONFIRMED"}, returned) == [
        "out1 out partially_returned 30.00 0.00 10.00 -20.00"
    ]


@pytest.mark.parametrize(("event", "stage"), [("ACCEPTED", "lost"), ("REJECTED", "won"), ("CANCELED", "cancelled")])
def test_a_dispute_moves_no_money_by_itself(event, stage):
    openings = dispute("CREATED", status="IN_REVIEW"), dispute("CREATED", status="OPENED")
    assert outcome(PAID, *openings) == [f"{SETTLED} open"]
    assert outcome(PAID, *openings, dispute(event)) == [f"{SETTLED} {stage}"]


def test_a_lost_dispute_and_its_refund_count_once():
    assert outcome(PAID, dispute("CREATED"), dispute("ACCEPTED"), refund("SENT_CONFIRMED")) == [f"{PARTLY} lost"]


def test_the_test_environment_is_flagged():
    assert outcome(PAID | {"account": {"environment": "TESTING"}}) == [f"{SETTLED} sandbox"]


def test_the_ping_is_no_fault_but_an_empty_payment_is():
    [ping] = facts({"data_criacao": "2026-11-03T12:00:00Z", "event": "OPENPIX:CHARGE_COMPLETED"})
    assert (ping.type, ping.problem, ping.effect) == ("webhook.test", "", None)
    assert facts({"event": "OPENPIX:TRANSACTION_RECEIVED"})[0].problem == "amount, end_to_end_id"


def test_the_shared_key_needs_the_token_too_and_a_further_key_must_be_added():
    key, body = rsa.generate_private_key(65537, 1024), b'{"event": "x"}'
    pem = key.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    signed = {"x-webhook-signature": base64.b64encode(key.sign(body, padding.PKCS1v15(), hashes.SHA256())).decode()}
    token, keys = {"Authorization": SECRET}, {"public_keys": pem.decode()}
    signatures.check_keys(pem.decode() + signatures.PUBLIC_KEY)
    assert verdict(body, signed | token, **keys) == "verified"
    assert verdict(body, signed | token | {"X-OpenPix-Signature": "of another key"}, **keys) == "verified"
    assert verdict(body, signed | token) == "mismatch"
    assert verdict(body + b" ", signed | token, **keys) == "mismatch"
    assert verdict(body, signed | {"Authorization": "another"}, **keys) == "mismatch"
    assert verdict(body, token | {"x-webhook-signature": "é!"}, **keys) == "mismatch"
    assert (verdict(body, signed, **keys), verdict(body, token, **keys)) == ("missing", "missing")


@pytest.mark.parametrize("text", ["words", signatures.PUBLIC_KEY.replace("MIGf", ""), signatures.PUBLIC_KEY + "more"])
def test_what_is_no_key_is_refused(text):
    with pytest.raises(ValueError, match="Paste RSA public keys"):
        signatures.check_keys(text)
