"""Made-up histories, for `recibo simulate` and for the checks of `ingest.testing`. Amounts are in paise."""

from datetime import timedelta

from ingest.providers import Body, Situation, Story


def _say(story: Story, event: str, **entities: Body) -> None:
    payload = {name: {"entity": entity} for name, entity in entities.items()}
    story.say({"event": event, "account_id": "acc_Demo", "payload": payload, "created_at": int(story.at.timestamp())})
    story.wait(seconds=8)


def _payment(story: Story) -> Body:
    ids = {"id": "pay_" + story.token(14), "order_id": "order_" + story.token(14)}
    return ids | {"amount": story.price(80_000, 100), "currency": "INR", "email": f"{story.digits(6)}@example.com"}


def _capture(story: Story, payment: Body) -> Body:
    _say(story, "payment.authorized", payment=payment | {"status": "authorized", "captured": False})
    captured = payment | {"status": "captured", "captured": True, "fee": payment["amount"] // 50}
    _say(story, "payment.captured", payment=captured)
    return captured


def _refund(story: Story, payment: Body, amount: int) -> None:
    story.wait(hours=5)
    refund = {"id": "rfnd_" + story.token(14), "payment_id": payment["id"], "amount": amount, "status": "processed"}
    _say(story, "refund.processed", payment=payment, refund=refund)


def captured(story: Story) -> None:
    _say(story, "order.paid", payment=_capture(story, _payment(story)))


def failed_and_then_captured(story: Story) -> None:
    payment = _payment(story)
    _say(story, "payment.failed", payment=payment | {"status": "failed", "error_reason": "payment_failed"})
    _capture(story, payment)


def half_refunded(story: Story) -> None:
    payment = _capture(story, _payment(story))
    _refund(story, payment, payment["amount"] // 2)


def never_captured(story: Story) -> None:
    payment = _payment(story) | {"captured": False}
    _say(story, "payment.authorized", payment=payment | {"status": "authorized"})
    _refund(story, payment | {"status": "refunded"}, payment["amount"])


SITUATIONS = [
    Situation(captured, 20),
    Situation(failed_and_then_captured, 2),
    Situation(half_refunded, 1, timedelta(hours=6)),
    Situation(never_captured, 1, timedelta(hours=6)),
]
