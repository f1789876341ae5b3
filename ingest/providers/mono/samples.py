"""Situations at Mono. Amounts are in centavos."""

from datetime import timedelta
from typing import Any

from ingest.providers import Body, Situation, Story

GIVEN = "Andrés Ángela Camilo Catalina Daniela Esteban Jesús Juliana Luisa María Nicolás Sebastián Sofía Valentina"
FAMILY = "Álvarez Cárdenas Castaño Gómez Gutiérrez Londoño Martínez Muñoz Ospina Peña Quintero Ramírez Restrepo Vargas"
MERCHANTS = ("Papelería El Faro", "Hotel Mirador Andino", "Estación La Sabana", "Café de la Loma")
ACCOUNT = "acc_02yhDemo7Tq4Lx9VbN3kRw"
BREB_STEPS = ("created", "processing", "target_resolved", "held", "sent_to_breb_provider")


def person(story: Story) -> Body:
    return {
        "name": story.name(GIVEN.split(), FAMILY.split()),
        "document_type": "CC",
        "document_number": "10" + story.digits(8),
        "email": f"cliente{story.digits(5)}@example.com",
    }


def _pesos(story: Story, typical: int) -> Body:
    return {"amount": story.price(typical, story.dice.choice([100, 1_000])) * 100, "currency": "COP"}


def _new(story: Story, prefix: str, **data: Any) -> Body:
    return {"id": f"{prefix}_{story.token(22)}", "account_id": ACCOUNT, **data, "inserted_at": story.time()}


def _say(story: Story, type: str, data: Body, **more: Any) -> None:
    story.say(
        {"event": {"type": type, "data": {**data, **more, "updated_at": story.time()}}, "timestamp": story.time()}
    )


def _order(story: Story, **more: Any) -> Body:
    payee = {**person(story), "bank_account": {"type": "savings_account", "number": story.digits(11)}}
    order = _new(story, "trn", entity_id=story.reference("pago"), amount=_pesos(story, 450_000), payee=payee, **more)
    story.wait(seconds=20)
    return order


def bank_transfer(story: Story) -> None:
    _say(story, "bank_transfer_approved", _order(story), state="approved")


def bank_transfer_rejected(story: Story) -> None:
    reason = story.dice.choice(["invalid_creditor_account", "creditor_account_not_found"])
    _say(story, "bank_transfer_rejected", _order(story), state="declined", declination_reason=reason)


def bank_transfer_rerouted(story: Story) -> None:
    order = _order(story)
    _say(story, "bank_transfer_fallback_routing", order, state="in_progress", fallback_reason="provider_unavailable")
    story.wait(minutes=20)
    _say(story, "bank_transfer_approved", order, state="approved")


def bank_transfer_reversed(story: Story) -> None:
    order = _order(story)
    _say(story, "bank_transfer_approved", order, state="approved")
    story.wait(hours=5)
    change = {"state": "declined", "previous_state": "approved", "declination_reason": "invalid_creditor_account"}
    _say(story, "bank_transfer_change_final_state", order, **change)


def batch(story: Story) -> None:
    payroll = _new(story, "bat")
    _say(story, "batch_authorization_requested", payroll, state="pending_otp")
    story.wait(minutes=8)
    _say(story, "batch_sent", payroll, state="approved")
    for _ in range(story.dice.randint(3, 5)):
        order = _order(story, batch={"id": payroll["id"], "state": "approved"})
        _say(story, "bank_transfer_approved", order, state="approved")


def account_credit(story: Story) -> None:
    payer = person(story)
    description = f"Transferencia de {payer['name']} {payer['document_number']}"
    credit = _new(story, "tx", type="incoming_wire", amount=_pesos(story, 3_000_000), description=description)
    _say(story, "account_credited", credit)


def _intent(story: Story) -> Body:
    return _new(
        story, "cint", external_id=story.reference("factura"), amount=_pesos(story, 750_000), payer=person(story)
    )


def link_paid(story: Story) -> None:
    intent = _intent(story)
    _say(story, "collection_intent_confirmed", intent, state="approved_in_provider")
    story.wait(seconds=25)
    _say(story, "collection_intent_credited", intent, state="account_credited")


def link_failed(story: Story) -> None:
    payment = {"provider_message": "Fondos insuficientes"}
    _say(story, "collection_intent_failed", _intent(story), state="failed", payment=payment)


def _swipe(story: Story, subtype: str) -> Body:
    merchant = {"name": story.dice.choice(MERCHANTS)}
    card = _new(story, "ctx", type=subtype, amount=_pesos(story, 90_000), merchant=merchant)
    _say(story, "card_transaction", card)
    return card


def card_purchase(story: Story) -> None:
    card = _swipe(story, "authorization_approved")
    entry = _new(story, "ltx", amount=card["amount"], operation_type="debit", origin="card", id_in_origin=card["id"])
    _say(story, "ledger_account_transaction_created", entry, transaction_at=story.time())


def card_declined(story: Story) -> None:
    _swipe(story, "authorization_declined")


def _breb(story: Story, steps: int) -> Body:
    target = {"key_value": "3" + story.digits(9), "creditor": person(story)}
    order = _new(story, "bbot", external_id=story.reference("retiro"), amount=_pesos(story, 220_000), target=target)
    for state in BREB_STEPS[:steps]:
        _say(story, f"outgoing_transfer.{state}", order, state=state)
        story.wait(seconds=2)
    return order


def breb_transfer(story: Story) -> None:
    _say(story, "outgoing_transfer.successful", _breb(story, len(BREB_STEPS)), state="successful")


def breb_transfer_failed(story: Story) -> None:
    reason = story.dice.choice(["key_not_found", "key_not_found", "key_suspended"])
    _say(story, "outgoing_transfer.failed", _breb(story, 2), state="failed", state_reason=reason)


def _collect(story: Story) -> Body:
    collection = _new(story, "bbcol", external_id=story.reference("cobro"))
    _say(story, "collection.ready", collection, state="ready")
    story.wait(seconds=25)
    return collection


def breb_collection(story: Story) -> None:
    collection, amount = _collect(story), _pesos(story, 450_000)
    ids = {"collection_id": collection["id"], "end_to_end_id": f"{story.at:%Y%m%d}{story.token(27, '0123456789')}"}
    attempt = _new(story, "bbcolat", **ids, amount=amount, payer=person(story))
    _say(story, "collection.attempt_successful", attempt, state="successful")
    _say(story, "collection.paid", collection, state="paid", paid_amount=amount)


def breb_collection_expired(story: Story) -> None:
    collection = _collect(story)
    story.wait(minutes=50)
    _say(story, "collection.discarded", collection, state="discarded", state_reason="expired")


SITUATIONS = [
    Situation(bank_transfer, 20),
    Situation(bank_transfer_rejected, 2),
    Situation(bank_transfer_rerouted, 1, timedelta(minutes=21)),
    Situation(bank_transfer_reversed, 0.2, timedelta(hours=6), troubled=True),
    Situation(batch, 1.5, timedelta(minutes=10)),
    Situation(account_credit, 3),
    Situation(link_paid, 20),
    Situation(link_failed, 2),
    Situation(card_purchase, 6),
    Situation(card_declined, 1),
    Situation(breb_transfer, 15),
    Situation(breb_transfer_failed, 2),
    Situation(breb_collection, 20),
    Situation(breb_collection_expired, 2, timedelta(hours=1)),
]
