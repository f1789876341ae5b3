"""Situations at Asaas. Amounts are numbers in reais, and times are São Paulo's."""

from datetime import timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from ingest.providers import HEX, Body, Situation, Story

ZONE = ZoneInfo("America/Sao_Paulo")
FEES = {"PIX": Decimal("0.99"), "BOLETO": Decimal("1.89"), "CREDIT_CARD": Decimal("3.49")}


def _time(story: Story) -> str:
    return f"{story.at.astimezone(ZONE):%Y-%m-%d %H:%M:%S}"


def _day(story: Story) -> str:
    return f"{story.at.astimezone(ZONE):%Y-%m-%d}"


def _say(story: Story, event: str, about: Body, status: str, **more: Any) -> Body:
    about = about | {"status": status, **more}
    event_id = f"evt_{story.token(32, HEX)}&{story.digits(9)}"
    story.say({"id": event_id, "event": event, "dateCreated": _time(story), about["object"]: about}, event_id)
    story.wait(seconds=8)
    return about


def _charge(story: Story, method: str) -> Body:
    value = Decimal(story.price(18_000, story.dice.choice([50, 100])) + 500).scaleb(-2)
    payment = {
        "object": "payment",
        "id": "pay_" + story.token(16, HEX),
        "dateCreated": _day(story),
        "customer": "cus_" + story.digits(12),
        "externalReference": story.reference("mensalidade"),
        "billingType": method,
        "value": value,
        "netValue": value - FEES[method],
        "paymentDate": None,
        "refunds": None,
    }
    return _say(story, "PAYMENT_CREATED", payment, "PENDING")


def _receive(story: Story, payment: Body) -> Body:
    return _say(story, "PAYMENT_RECEIVED", payment, "RECEIVED", paymentDate=payment["paymentDate"] or _day(story))


def _confirm(story: Story) -> Body:
    return _say(story, "PAYMENT_CONFIRMED", _charge(story, "CREDIT_CARD"), "CONFIRMED", confirmedDate=_day(story))


def _refund(story: Story, event: str, payment: Body, status: str, value: Decimal) -> Body:
    story.wait(hours=4)
    refund = {"dateCreated": _time(story), "status": "DONE", "value": value}
    return _say(story, event, payment, status, refunds=[*(payment["refunds"] or []), refund])


def _credited_card(story: Story) -> Body:
    payment = _confirm(story)
    story.at += timedelta(days=32)
    return _receive(story, payment)


def _chargeback(story: Story, payment: Body) -> None:
    for status in ("CHARGEBACK_REQUESTED", "CHARGEBACK_DISPUTE"):
        story.wait(hours=8)
        _say(story, f"PAYMENT_{status}", payment, status)
    story.wait(hours=8)


def _transfer(story: Story) -> Body:
    payee = story.brazilian()
    transfer = {
        "object": "transfer",
        "id": story.token(32, HEX),
        "dateCreated": _day(story),
        "externalReference": story.reference("fornecedor"),
        "value": Decimal(story.price(90_000, 100)).scaleb(-2),
        "transferFee": 2,
        "bankAccount": {"ownerName": payee.name, "cpfCnpj": payee.document, "account": story.digits(7)},
    }
    return _say(story, "TRANSFER_CREATED", transfer, "PENDING")


def pix_received(story: Story) -> None:
    _receive(story, _charge(story, "PIX"))


def boleto_paid_late(story: Story) -> None:
    payment = _charge(story, "BOLETO")
    story.wait(days=2)
    _say(story, "PAYMENT_OVERDUE", payment, "OVERDUE")
    story.wait(hours=20)
    _receive(story, payment)


def card_confirmed(story: Story) -> None:
    _confirm(story)


def card_credited(story: Story) -> None:
    _credited_card(story)


def card_refunded_before_its_credit(story: Story) -> None:
    payment = _confirm(story)
    _refund(story, "PAYMENT_REFUNDED", payment, "REFUNDED", payment["value"])


def paid_in_cash(story: Story) -> None:
    _say(story, "PAYMENT_RECEIVED", _charge(story, "BOLETO"), "RECEIVED_IN_CASH", paymentDate=_day(story))


def charge_deleted(story: Story) -> None:
    _say(story, "PAYMENT_DELETED", _charge(story, "BOLETO"), "PENDING", deleted=True)


def two_equal_refunds(story: Story) -> None:
    payment = _receive(story, _charge(story, "PIX"))
    for _ in range(2):
        payment = _refund(story, "PAYMENT_PARTIALLY_REFUNDED", payment, "RECEIVED", Decimal("2.5"))


def chargeback_won(story: Story) -> None:
    _chargeback(story, payment := _credited_card(story))
    _say(story, "PAYMENT_AWAITING_CHARGEBACK_REVERSAL", payment, "AWAITING_CHARGEBACK_REVERSAL")
    _receive(story, payment)


def chargeback_lost(story: Story) -> None:
    _chargeback(story, payment := _credited_card(story))
    _say(story, "PAYMENT_REFUNDED", payment, "REFUNDED")


def transfer_done(story: Story) -> None:
    transfer = _say(story, "TRANSFER_IN_BANK_PROCESSING", _transfer(story), "BANK_PROCESSING")
    _say(story, "TRANSFER_DONE", transfer, "DONE", effectiveDate=_time(story), endToEndIdentifier=story.end_to_end_id())


def transfer_failed(story: Story) -> None:
    _say(story, "TRANSFER_FAILED", _transfer(story), "FAILED", failReason="Conta de destino inválida")


SITUATIONS = [
    Situation(pix_received, 40),
    Situation(boleto_paid_late, 4, timedelta(days=3)),
    Situation(card_confirmed, 8, troubled=True),
    Situation(card_credited, 3, timedelta(days=32, minutes=1)),
    Situation(card_refunded_before_its_credit, 0.5, timedelta(hours=5)),
    Situation(paid_in_cash, 1),
    Situation(charge_deleted, 2),
    Situation(two_equal_refunds, 1, timedelta(hours=9)),
    Situation(chargeback_won, 0.2, timedelta(days=33, minutes=2)),
    Situation(chargeback_lost, 0.2, timedelta(days=33, minutes=2)),
    Situation(transfer_done, 15),
    Situation(transfer_failed, 1.5),
]
