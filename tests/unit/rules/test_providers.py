from datetime import UTC, datetime
from decimal import Decimal

import pytest

from ingest.providers import PROVIDERS
from ingest.rules import signatures
from tests.histories import e2e, mono, pix
from tests.unit.rules.folding import folded, read

# What one event of each type adds up to: kind, direction, state, dispute and net.
PIX = {
    "pix.charge.created": ("collection", "in", "created", None, 0),
    "pix.charge.paid": ("collection", "in", "settled", None, 100),
    "pix.charge.expired": ("collection", "in", "expired", None, 0),
    "pix.charge.cancelled": ("collection", "in", "cancelled", None, 0),
    "pix.payout.queued": ("payout", "out", "queued", None, 0),
    "pix.payout.processing": ("payout", "out", "processing", None, 0),
    "pix.payout.held": ("payout", "out", "held", None, 0),
    "pix.payout.confirmed": ("payout", "out", "settled", None, -100),
    "pix.payout.failed": ("payout", "out", "failed", None, 0),
    "pix.payout.rejected": ("payout", "out", "failed", None, 0),
    "pix.payout.returned": ("payout", "out", "returned", None, None),
    "pix.return.received": ("payout", "out", "returned", None, None),
    "pix.refund.requested": ("collection", "in", "settled", "open", None),
    "pix.refund.completed": ("collection", "in", "returned", "lost", None),
    "pix.infraction.created": ("collection", "in", "settled", "open", None),
    "pix.infraction.defense_submitted": ("collection", "in", "settled", "defended", None),
    "pix.infraction.resolved": ("collection", "in", "settled", "closed", None),
    "tef.transfer.sent": ("transfer", "out", "settled", None, -100),
    "tef.transfer.received": ("transfer", "in", "settled", None, 100),
    "tef.transfer.failed": ("transfer", "out", "failed", None, 0),
}
MONO = [
    ("bank_transfer_approved", {}, "payout", "out", "settled", -2400),
    ("bank_transfer_rejected", {"state": "declined"}, "payout", "out", "failed", 0),
    ("bank_transfer_rejected", {"state": "duplicated"}, "payout", "out", "failed", 0),
    ("bank_transfer_rejected", {"state": "cancelled"}, "payout", "out", "cancelled", 0),
    ("bank_transfer_fallback_routing", {"state": "in_progress"}, "payout", "out", "processing", 0),
    ("bank_transfer_change_final_state", {"state": "approved"}, "payout", "out", "settled", -2400),
    ("account_credited", {}, "collection", "in", "settled", 2400),
    ("collection_intent_confirmed", {}, "collection", "in", "processing", 0),
    ("collection_intent_credited", {}, "collection", "in", "settled", 2400),
    ("collection_intent_failed", {}, "collection", "in", "failed", 0),
    ("card_transaction", {"type": "refund"}, "card", "in", "settled", 2400),
    ("card_transaction.authorization_approved", {}, "card", "out", "settled", -2400),
    ("card_transaction.authorization_declined", {}, "card", "out", "failed", 0),
    ("card_transaction.authorization_reversed", {}, "card", "out", "cancelled", 0),
    ("card_transaction.withdrawal", {"withdrawal_fee": {"amount": 500}}, "card", "out", "settled", -2405),
    ("card_transaction.refund", {}, "card", "in", "settled", 2400),
    ("card_transaction.credit_adjustment", {}, "card", "in", "settled", 2400),
    ("card_transaction.debit_adjustment", {}, "card", "out", "settled", -2400),
    ("card_transaction.force_debit", {}, "card", "out", "settled", -2400),
    ("card_transaction.reconciliation", {"operation_type": "credit"}, "card", "in", "settled", 2400),
    ("ledger_account_transaction_created", {"operation_type": "debit"}, "ledger", "out", "settled", -2400),
    ("outgoing_transfer.created", {}, "payout", "out", "created", 0),
    ("outgoing_transfer.processing", {}, "payout", "out", "processing", 0),
    ("outgoing_transfer.target_resolved", {}, "payout", "out", "processing", 0),
    ("outgoing_transfer.held", {}, "payout", "out", "processing", 0),
    ("outgoing_transfer.sent_to_breb_provider", {}, "payout", "out", "processing", 0),
    ("outgoing_transfer.successful", {}, "payout", "out", "settled", -2400),
    ("outgoing_transfer.failed", {}, "payout", "out", "failed", 0),
    ("collection.created", {}, "collection", "in", "created", 0),
    ("collection.ready", {}, "collection", "in", "created", 0),
    ("collection.minimum_paid", {}, "collection", "in", "processing", 0),
    ("collection.paid", {}, "collection", "in", "processing", 0),
    ("collection.discarded", {"state_reason": "inactivity"}, "collection", "in", "expired", 0),
    ("collection.discarded", {"state_reason": "deleted"}, "collection", "in", "cancelled", 0),
    ("collection.failed", {}, "collection", "in", "failed", 0),
    ("collection.updated", {"state": "discarded", "state_reason": "expired"}, "collection", "in", "expired", 0),
    ("collection.attempt_successful", {}, "collection", "in", "settled", 2400),
    ("collection.attempt_unsuccessful", {}, "collection", "in", "failed", 0),
]
NO_PAYMENT = ["webhook.test", "batch_authorization_requested", "batch_sent", "batch_canceled", "batch_duplicated"]


def test_every_type_is_tested():
    assert {*PIX, *(row[0] for row in MONO), *NO_PAYMENT} == {*PROVIDERS["minhakonta"].types, *PROVIDERS["mono"].types}


@pytest.mark.parametrize("type", PIX)
def test_minha_konta_type(type):
    payment = folded(pix(type, transaction_id="T1", status="settled"))
    assert (payment.kind, payment.direction, payment.state, payment.dispute, payment.net) == PIX[type]


@pytest.mark.parametrize(("type", "data", "kind", "direction", "state", "net"), MONO)
def test_mono_type(type, data, kind, direction, state, net):
    body = mono(type)
    body["event"]["data"] |= data
    payment = folded(body)
    assert (payment.kind, payment.direction, payment.state, payment.net) == (kind, direction, state, net)
    assert bool(payment.movements) == (net != 0 and kind not in ("card", "ledger"))


@pytest.mark.parametrize("type", [*NO_PAYMENT, "boleto.paid"])
def test_types_that_are_no_payment(type):
    facts = read(mono(type) if type.startswith("batch") else pix(type))
    assert (facts.type, facts.effect, facts.problem) == (type, None, "")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (pix("pix.payout.confirmed", amount="30,00"), "amount"),
        (pix("pix.payout.confirmed", fee_amount=-1), "fee"),
        (pix("pix.payout.confirmed", end_to_end_id=None, transaction_id=None), "end_to_end_id, transaction_id"),
        (pix("pix.payout.returned", amount=None), "amount"),
        (pix("pix.payout.returned", refunded_amount=2**63), "refunded_amount"),
        (mono("bank_transfer_approved", id=None), "transaction_id"),
        (mono("bank_transfer_approved", amount=Decimal("24.5")), "amount"),
        (mono("bank_transfer_approved", currency="pesos"), "currency"),
        (mono("bank_transfer_change_final_state", state="undone"), "status"),
        (mono("ledger_account_transaction_created"), "operation"),
        ({"amount": 1}, "type"),
    ],
)
def test_a_problem_names_its_field(body, problem):
    facts = read(body)
    assert (facts.problem, facts.effect) == (problem, None)


def test_camel_case_inside_data():
    facts = read({"eventType": "pix.charge.paid", "data": {"e2eId": e2e(), "externalId": 7, "feeAmount": "350"}})
    assert (facts.ids, facts.external_id, facts.fee) == ({"end_to_end_id": e2e()}, "7", Decimal("0.035"))


def test_entity_id_is_the_reference_only_at_mono():
    assert read(pix("pix.charge.paid", external_id=None, entity_id="merchant")).external_id == ""
    assert read(mono("bank_transfer_approved", entity_id="order")).external_id == "order"


def test_the_header_gives_the_type_only_where_the_body_has_none():
    headers = {"x-owem-signature": "", "x-owem-event-type": "pix.payout.failed"}
    assert read(pix("pix.payout.confirmed"), headers).type == "pix.payout.confirmed"
    assert read(pix("pix.payout.confirmed", event_type=None), headers).type == "pix.payout.failed"


def test_a_time_with_no_zone_is_local():
    assert read(pix("pix.charge.paid", paid_at="2026-11-03T22:00:00")).at == datetime(2026, 11, 4, 1, tzinfo=UTC)


def test_people_are_found_in_lists_and_in_a_credits_description():
    payers = [{"full_name": "Ana Muñoz", "document_number": 1020304050}]
    assert read(mono("collection.ready", expected_payers=payers)).documents == ["1020304050"]
    credit = read(mono("account_credited", description="Pago de Ana Muñoz CC 1.020.304.050"))
    assert (credit.names, credit.documents) == (["Pago de Ana Muñoz CC"], ["1.020.304.050"])


def test_monos_worked_example_with_the_right_digest():
    assert (
        signatures.sign("whsec_example", 1672774221, b'{"respose_body": "example"}')
        == "e5f32494f098b1675866ad976dc6f6f29ff664be72ecec58ced6eb86c4cbd2d8"
    )
