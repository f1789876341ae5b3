"""Situations at Wompi. Amounts are in centavos. The checksum is added when a body is sealed."""

from datetime import timedelta
from typing import Any

from ingest.providers import HEX, Body, Situation, Story

GIVEN = ("Alejandra", "Carlos", "Diana", "Felipe", "Isabel", "Julián", "Manuela", "Óscar", "Paola", "Santiago")
FAMILY = ("Arango", "Bermúdez", "Cifuentes", "Duque", "Escobar", "Hincapié", "Mejía", "Pardo", "Rincón", "Zuluaga")


def _say(story: Story, name: str, about: Body, **more: Any) -> None:
    is_payout = "amountInCents" in about
    signed = [key for key in ("id", "status", "amount_in_cents", "amountInCents") if key in about | more]
    story.say(
        {
            "event": f"{name}.updated",
            "data": {name: about | more},
            "environment": "prod",
            "signature": {"properties": [f"{name}.{key}" for key in signed]},
            "timestamp": int(story.at.timestamp() * (1000 if is_payout else 1)),
            "sentAt" if is_payout else "sent_at": story.time(),
        }
    )
    story.wait(seconds=6)


def _transaction_id(story: Story) -> str:
    return f"48213-{int(story.at.timestamp())}-{story.token(5, '0123456789')}"


def _try(story: Story, method: str) -> Body:
    return {
        "id": _transaction_id(story),
        "amount_in_cents": story.price(120_000, 100) * 100,
        "reference": story.reference("orden"),
        "currency": "COP",
        "payment_method_type": method,
        "customer_email": f"cliente{story.digits(5)}@example.com",
        "customer_data": {"full_name": story.name(GIVEN, FAMILY), "legal_id": "10" + story.digits(8)},
    }


def _end(story: Story, transaction: Body, status: str) -> Body:
    transaction = transaction | {"status": status, "finalized_at": story.time()}
    _say(story, "transaction", transaction)
    return transaction


def _payout(story: Story, batch_id: str) -> Body:
    payee = {"name": story.name(GIVEN, FAMILY), "bank": "BANCOLOMBIA", "accountNumber": story.digits(11)}
    ids = {"id": story.token(32, HEX), "payoutId": batch_id, "reference": story.reference("nomina")}
    return ids | {"amountInCents": story.price(900_000, 1_000) * 100, "currency": "COP", "payee": payee}


def approved(story: Story) -> None:
    _end(story, _try(story, story.dice.choice(["CARD", "NEQUI"])), "APPROVED")


def pending_and_approved(story: Story) -> None:
    transaction = _try(story, "PSE")
    _say(story, "transaction", transaction, status="PENDING")
    _end(story, transaction, "APPROVED")


def declined(story: Story) -> None:
    _end(story, _try(story, "CARD"), "DECLINED")


def approved_at_second_try(story: Story) -> None:
    first = _end(story, _try(story, "CARD"), "DECLINED")
    _end(story, first | {"id": _transaction_id(story)}, "APPROVED")


def voided(story: Story) -> None:
    transaction = _end(story, _try(story, "CARD"), "APPROVED")
    story.wait(minutes=40)
    _say(story, "transaction", transaction, status="VOIDED")


def payout_batch(story: Story) -> None:
    payouts = [_payout(story, batch_id) for batch_id in [story.token(32, HEX)] * 2]
    for payout in payouts:
        _say(story, "transaction", payout, status="APPROVED")
    total = sum(payout["amountInCents"] for payout in payouts)
    _say(story, "payout", {"id": payouts[0]["payoutId"], "status": "TOTAL_PAYMENT", "amountInCents": total})


def payout_failed(story: Story) -> None:
    _say(story, "transaction", _payout(story, story.token(32, HEX)), status="FAILED", failureReason={"code": "C01"})


def token_approved(story: Story) -> None:
    _say(story, "nequi_token", {"id": "nequi_" + story.token(24), "status": "APPROVED"})


SITUATIONS = [
    Situation(approved, 45),
    Situation(pending_and_approved, 15),
    Situation(declined, 5),
    Situation(approved_at_second_try, 4),
    Situation(voided, 0.3, timedelta(minutes=41), troubled=True),
    Situation(payout_batch, 5),
    Situation(payout_failed, 1),
    Situation(token_approved, 1),
]
