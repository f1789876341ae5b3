"""Situations at Woovi. Amounts are in centavos."""

from datetime import timedelta
from typing import Any

from ingest.providers import HEX, Body, Situation, Story

ACCOUNT = {"accountId": "66f1c0de5a17b2e84d90c3a1", "environment": "PRODUCTION"}
PIX_FEE, BOLETO_FEE = 80, 249


def _say(story: Story, event: str, **blocks: Any) -> None:
    story.say({"event": event, **blocks, "account": ACCOUNT})


def _person(story: Story) -> Body:
    name, document = story.brazilian()
    return {"name": name, "taxID": {"taxID": document, "type": "BR:CPF" if len(document) == 11 else "BR:CNPJ"}}


def _charge(story: Story, type: str = "DYNAMIC") -> Body:
    charge = {
        "correlationID": story.reference("venda"),
        "transactionID": story.token(32, HEX),
        "type": type,
        "value": story.price(9_000, 10),
        "customer": _person(story),
        "createdAt": story.time(),
    }
    _say(story, "OPENPIX:CHARGE_CREATED", charge=charge | {"status": "ACTIVE"})
    story.wait(seconds=20)
    return charge


def _pix(story: Story, value: int, type: str, letter: str = "E") -> Body:
    ids = {"endToEndId": story.end_to_end_id(letter)}
    return ids | {"value": value, "time": story.time(), "type": type, "status": "CONFIRMED"}


def _pay(story: Story) -> tuple[Body, Body]:
    charge = _charge(story) | {"status": "COMPLETED", "fee": PIX_FEE, "paidAt": story.time()}
    pix = _pix(story, charge["value"], "PAYMENT") | {"payer": charge["customer"]}
    for event in ("OPENPIX:CHARGE_COMPLETED", "OPENPIX:TRANSACTION_RECEIVED"):
        _say(story, event, charge=charge, pix=pix, pixQrCode=None)
    return charge, pix


def _refund(story: Story, event: str, original: Body, value: int, status: str = "CONFIRMED") -> Body:
    story.wait(hours=4)
    refund = _pix(story, value, "REFUND", "D") | {"status": status}
    _say(story, f"PIX_TRANSACTION_REFUND_{event}_{status}", refundTransaction=refund, originalTransaction=original)
    return refund


def _dispute(story: Story, pix: Body, event: str, status: str) -> None:
    story.wait(hours=3)
    dispute = {"endToEndId": pix["endToEndId"], "value": pix["value"], "status": status, "name": pix["payer"]["name"]}
    _say(story, f"OPENPIX:DISPUTE_{event}", dispute=dispute)


def _order(story: Story) -> Body:
    key = f"cliente{story.digits(5)}@example.com"
    return {"correlationID": story.reference("repasse"), "value": story.price(30_000, 100), "destinationAlias": key}


def _send(story: Story) -> Body:
    order = _order(story) | {"status": "CONFIRMED"}
    pix = _pix(story, order["value"], "WITHDRAW")
    _say(story, "OPENPIX:MOVEMENT_CONFIRMED", payment=order, transaction=pix, destination=_person(story))
    return pix


def charge_paid(story: Story) -> None:
    _pay(story)


def charge_expired(story: Story) -> None:
    charge = _charge(story)
    story.wait(minutes=50)
    _say(story, "OPENPIX:CHARGE_EXPIRED", charge=charge | {"status": "EXPIRED", "updatedAt": story.time()})


def static_code_paid(story: Story) -> None:
    pix = _pix(story, story.price(4_000, 50), "PAYMENT") | {"payer": _person(story), "fee": PIX_FEE}
    _say(story, "OPENPIX:TRANSACTION_RECEIVED", pix=pix, charge=None, pixQrCode={"correlationID": "balcao-1"})


def _pay_boleto(story: Story) -> tuple[Body, Body]:
    charge = _charge(story, "BOLETO") | {"status": "COMPLETED", "paidAt": story.time()}
    boleto = {"value": charge["value"], "fee": BOLETO_FEE, "status": "COMPLETED"}
    _say(story, "OPENPIX:CHARGE_COMPLETED", charge=charge, boleto=boleto)
    return charge, boleto


def boleto_not_yet_credited(story: Story) -> None:
    _pay_boleto(story)


def boleto_credited(story: Story) -> None:
    charge, boleto = _pay_boleto(story)
    story.wait(days=2)
    credit = {"boletoTransactionID": "btx_" + story.token(32, HEX), "status": "SETTLED", "settledAt": story.time()}
    _say(story, "BOLETO_SETTLED", charge=charge, boleto=boleto | credit)


def refund_announced_twice(story: Story) -> None:
    charge, pix = _pay(story)
    refund = _refund(story, "SENT", pix, pix["value"] // 2)
    _say(story, "OPENPIX:TRANSACTION_REFUND_RECEIVED", charge=charge, pix=refund)


def refund_rejected(story: Story) -> None:
    _, pix = _pay(story)
    _refund(story, "SENT", pix, pix["value"], "REJECTED")


def dispute_won(story: Story) -> None:
    _, pix = _pay(story)
    _dispute(story, pix, "CREATED", "OPENED")
    _dispute(story, pix, "REJECTED", "REJECTED")


def dispute_lost(story: Story) -> None:
    _, pix = _pay(story)
    _dispute(story, pix, "CREATED", "OPENED")
    _dispute(story, pix, "ACCEPTED", "ACCEPTED")
    _refund(story, "SENT", pix, pix["value"])


def payout(story: Story) -> None:
    _send(story)


def payout_failed(story: Story) -> None:
    error = {"code": "PIX_KEY_INFO_NOT_FOUND"}
    _say(story, "OPENPIX:MOVEMENT_FAILED", payment=_order(story) | {"status": "FAILED"}, error=error)


def payout_removed(story: Story) -> None:
    _say(story, "OPENPIX:MOVEMENT_REMOVED", payment={"correlationID": story.reference("repasse")})


def payout_returned(story: Story) -> None:
    pix = _send(story)
    _refund(story, "RECEIVED", pix, pix["value"])


def registration_test(story: Story) -> None:
    story.say({"data_criacao": story.time(), "event": "OPENPIX:CHARGE_COMPLETED"})


SITUATIONS = [
    Situation(charge_paid, 45),
    Situation(charge_expired, 4, timedelta(hours=1)),
    Situation(static_code_paid, 8),
    Situation(boleto_not_yet_credited, 0.3, troubled=True),
    Situation(boleto_credited, 4, timedelta(days=2, minutes=1)),
    Situation(refund_announced_twice, 1, timedelta(hours=5)),
    Situation(refund_rejected, 0.3, timedelta(hours=5)),
    Situation(dispute_won, 0.2, timedelta(hours=7)),
    Situation(dispute_lost, 0.2, timedelta(hours=11)),
    Situation(payout, 20),
    Situation(payout_failed, 2),
    Situation(payout_removed, 0.3),
    Situation(payout_returned, 0.5, timedelta(hours=5)),
    Situation(registration_test, 0.1),
]
