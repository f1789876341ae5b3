"""Situations at Minha Konta. Amounts are in ten-thousandths of a real."""

from datetime import timedelta
from typing import Any

from ingest.providers import HEX, Body, Situation, Story

BANKS = {"00000000": "Banco do Brasil", "60701190": "Itaú Unibanco", "18236120": "Nu Pagamentos", "00360305": "Caixa"}
OWN_ISPB = "04838403"
ACCOUNTS = (20417, 20418)
FEE = 3_500
REJECTIONS = ("AB03", "AB03", "AB09", "AC03", "AC03", "AC06", "BE01")


def _say(story: Story, type: str, status: str, about: Body, **more: Any) -> None:
    story.say(
        {"event_type": type, "status": status, "account_id": ACCOUNTS[0], **about, **more, "created_at": story.time()}
    )


def _send(story: Story, **given: Any) -> Body:
    """A payout that has reached `processing`."""
    payee = story.brazilian()
    pix = {
        "transaction_id": "PIXOUT" + story.token(20, HEX),
        "external_id": story.reference("saque"),
        "amount": story.price(1_800_000, story.dice.choice([100, 10_000, 100_000])),
        "counterparty_name": payee.name,
        "recipient_document": payee.document,
        "recipient_key": story.dice.choice([payee.document, f"cliente{story.digits(5)}@example.com"]),
        **given,
    }
    if story.dice.random() < 0.3:
        _say(story, "pix.payout.queued", "queued", pix)
        story.wait(seconds=6)
    pix["end_to_end_id"] = story.end_to_end_id("E", OWN_ISPB)
    _say(story, "pix.payout.processing", "processing", pix)
    story.wait(seconds=story.dice.choice([3, 5, 5, 8, 12]))
    return pix


def _confirm(story: Story, pix: Body) -> Body:
    _say(story, "pix.payout.confirmed", "settled", pix, fee_amount=FEE)
    return pix


def _return(story: Story, pix: Body, amount: int) -> None:
    story.wait(hours=9)
    back = {
        "original_end_to_end_id": pix["end_to_end_id"],
        "external_id": pix["external_id"],
        "return_e2e_id": story.end_to_end_id("D", story.dice.choice(list(BANKS))),
        "refunded_amount": amount,
        "return_reason": story.dice.choice(["MD06", "MD06", "BE08"]),
    }
    _say(story, "pix.payout.returned", "returned", back)
    _say(story, "pix.return.received", "settled", back)


def _again(pix: Body) -> Body:
    return {key: value for key, value in pix.items() if key not in ("transaction_id", "end_to_end_id")}


def payout(story: Story) -> None:
    _confirm(story, _send(story))


def payout_slow(story: Story) -> None:
    pix = _send(story)
    story.wait(seconds=story.dice.choice([45, 90, 280]))
    _confirm(story, pix)


def payout_stuck_processing(story: Story) -> None:
    _send(story)


def payout_reviewed(story: Story) -> None:
    pix = _send(story)
    _say(story, "pix.payout.held", "processing", pix)
    story.wait(minutes=25)
    _confirm(story, pix)


def payout_held(story: Story) -> None:
    _say(story, "pix.payout.held", "processing", _send(story))


def payout_stuck_in_queue(story: Story) -> None:
    pix = {"transaction_id": "PIXOUT" + story.token(20, HEX), "external_id": story.reference("saque")}
    _say(story, "pix.payout.queued", "queued", pix, amount=story.price(90_000_000, 1_000_000))


def payout_to_closed_account(story: Story) -> None:
    _say(story, "pix.payout.failed", "rejected", _send(story), reason_code="AC07")


def payout_at_second_attempt(story: Story) -> None:
    pix = _send(story)
    _say(story, "pix.payout.failed", "rejected", pix, reason_code=story.dice.choice(REJECTIONS))
    story.wait(minutes=10)
    _confirm(story, _send(story, **_again(pix)))


def payout_returned(story: Story) -> None:
    pix = _confirm(story, _send(story))
    _return(story, pix, pix["amount"])


def payout_partly_returned(story: Story) -> None:
    pix = _confirm(story, _send(story, amount=story.price(2_000_000, 100_000)))
    for tenths in story.dice.choice([[3], [3, 2]]):
        _return(story, pix, pix["amount"] * tenths // 10)


def return_of_an_unseen_payout(story: Story) -> None:
    pix = {"end_to_end_id": story.end_to_end_id("E", OWN_ISPB), "external_id": story.reference("saque")}
    _return(story, pix, story.price(1_800_000, 10_000))


def payout_in_conflict(story: Story) -> None:
    pix = _confirm(story, _send(story))
    story.wait(seconds=10)
    _say(story, "pix.payout.failed", "rejected", pix, reason_code="AB03")


def payout_paid_twice(story: Story) -> None:
    pix = _send(story)
    _say(story, "pix.payout.held", "processing", pix)
    story.wait(minutes=15)
    _confirm(story, _send(story, **_again(pix)))
    story.wait(minutes=10)
    _confirm(story, pix)


def _ask(story: Story) -> Body:
    qr = {
        "tx_id": story.token(26),
        "external_id": story.reference("pedido"),
        "amount": story.price(4_200_000, 100_000) - story.dice.choice([0, 1_000]),
    }
    _say(story, "pix.charge.created", "created", qr)
    return qr


def _pay(story: Story, qr: Body) -> Body:
    story.wait(seconds=25)
    payer, ispb = story.brazilian(), story.dice.choice(list(BANKS))
    pix = {
        **qr,
        "transaction_id": "PIXIN" + story.token(20, HEX),
        "end_to_end_id": story.end_to_end_id("E", ispb),
        "counterparty_name": payer.name,
        "payer_document": payer.document,
        "payer_bank_name": BANKS[ispb],
        "payer_ispb": ispb,
    }
    _say(story, "pix.charge.paid", "paid", pix, fee_amount=FEE, paid_at=story.time())
    return pix


def charge(story: Story) -> None:
    _pay(story, _ask(story))


def charge_unpaid(story: Story) -> None:
    _ask(story)


def charge_expired(story: Story) -> None:
    qr = _ask(story)
    story.at += timedelta(minutes=30)
    _say(story, "pix.charge.expired", "expired", qr)


def pix_with_no_reference(story: Story) -> None:
    _pay(story, {"amount": story.price(600_000, 10_000)})


def _dispute(story: Story) -> Body:
    pix = _pay(story, _ask(story))
    story.wait(hours=4)
    claim = {
        "original_end_to_end_id": pix["end_to_end_id"],
        "external_id": pix["external_id"],
        "amount": pix["amount"],
        "infraction_type": "REFUND_REQUEST",
    }
    _say(story, "pix.infraction.created", "ACKNOWLEDGED", claim, defense_deadline=story.time(timedelta(days=2)))
    _say(story, "pix.refund.requested", "requested", claim)
    return claim


def dispute_open(story: Story) -> None:
    _dispute(story)


def dispute_won(story: Story) -> None:
    claim = _dispute(story)
    story.wait(hours=16)
    _say(story, "pix.infraction.defense_submitted", "defense_submitted", claim)
    story.wait(hours=24)
    _say(story, "pix.infraction.resolved", "CLOSED", claim, analysis_result="DISAGREED")


def dispute_lost(story: Story) -> None:
    claim = _dispute(story)
    story.wait(hours=40)
    _say(story, "pix.infraction.resolved", "CLOSED", claim, analysis_result="AGREED")
    _say(story, "pix.refund.completed", "settled", claim, return_e2e_id=story.end_to_end_id("D", OWN_ISPB))


def refund_unconfirmed(story: Story) -> None:
    claim = _dispute(story)
    story.wait(hours=10)
    _say(story, "pix.refund.completed", "completed", claim)


def _tef(story: Story) -> Body:
    ids = {"transaction_id": "TEF" + story.token(20, HEX), "external_id": story.reference("tesouraria")}
    return {**ids, "amount": story.price(12_000_000, 1_000_000)}


def transfer(story: Story) -> None:
    tef = _tef(story)
    _say(story, "tef.transfer.sent", "settled", tef)
    _say(story, "tef.transfer.received", "settled", tef, account_id=ACCOUNTS[1], external_id=None)


def transfer_failed(story: Story) -> None:
    _say(story, "tef.transfer.failed", "failed", _tef(story), failure_reason="insufficient_balance")


def portal_test(story: Story) -> None:
    _say(story, "webhook.test", "test", {})


def amount_in_reais(story: Story) -> None:
    _pay(story, {"external_id": story.reference("pedido"), "amount": "149,90"})


def unknown_type(story: Story) -> None:
    _say(story, "pix.recurrence.authorized", "authorized", {"recurrence_id": "RR" + story.token(20)})


def no_type(story: Story) -> None:
    story.say({"message": "ping", "created_at": story.time()})


def event_id_used_twice(story: Story) -> None:
    payout(story)
    last = story.messages[-1]
    story.wait(seconds=10)
    story.say({**last.body, "completed_at": story.time()}, last.event_id)


SITUATIONS = [
    Situation(payout, 30),
    Situation(payout_slow, 5, timedelta(minutes=5)),
    Situation(payout_stuck_processing, 0.1, timedelta(minutes=50), troubled=True),
    Situation(payout_reviewed, 2, timedelta(minutes=26)),
    Situation(payout_held, 0.3, timedelta(hours=2), troubled=True),
    Situation(payout_stuck_in_queue, 0.1, timedelta(hours=3), troubled=True),
    Situation(payout_to_closed_account, 2.5),
    Situation(payout_at_second_attempt, 2, timedelta(minutes=11)),
    Situation(payout_returned, 1, timedelta(hours=9, minutes=1)),
    Situation(payout_partly_returned, 1, timedelta(hours=19)),
    Situation(return_of_an_unseen_payout, 0.1, timedelta(hours=9), troubled=True),
    Situation(payout_in_conflict, 0.1, troubled=True),
    Situation(payout_paid_twice, 0.1, timedelta(minutes=26), troubled=True),
    Situation(charge, 48),
    Situation(charge_unpaid, 0.5),
    Situation(charge_expired, 5, timedelta(minutes=30)),
    Situation(pix_with_no_reference, 1),
    Situation(dispute_open, 0.2, timedelta(hours=31), troubled=True),
    Situation(dispute_won, 0.3, timedelta(hours=45)),
    Situation(dispute_lost, 0.3, timedelta(hours=45)),
    Situation(refund_unconfirmed, 0.1, timedelta(hours=15), troubled=True),
    Situation(transfer, 1.5),
    Situation(transfer_failed, 0.2),
    Situation(portal_test, 0.1),
    Situation(amount_in_reais, 0.1, troubled=True),
    Situation(unknown_type, 0.1, troubled=True),
    Situation(no_type, 0.1, troubled=True),
    Situation(event_id_used_twice, 0.1, troubled=True),
]
