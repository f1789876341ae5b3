"""What Asaas's events mean."""

from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from ingest.providers import (
    CANCELLED_WORDS,
    FAILED_WORDS,
    PAID_OUTSIDE,
    Direction,
    Dispute,
    Effect,
    Facts,
    Fields,
    Kind,
    State,
)
from ingest.providers.asaas import refunds


class Type(NamedTuple):
    effect: Effect
    state: State | None = None
    dispute: Dispute | None = None
    reopens: bool = False


# An overdue or refused charge can still be paid, so it stays open.
UNPAID = Type(Effect.STEP, State.CREATED)
REOPENED = Type(Effect.STEP, State.CREATED, reopens=True)
PAYMENTS = {
    "PAYMENT_CREATED": UNPAID,
    "PAYMENT_UPDATED": UNPAID,
    "PAYMENT_OVERDUE": UNPAID,
    "PAYMENT_AUTHORIZED": UNPAID,
    "PAYMENT_AWAITING_RISK_ANALYSIS": UNPAID,
    "PAYMENT_APPROVED_BY_RISK_ANALYSIS": UNPAID,
    "PAYMENT_REPROVED_BY_RISK_ANALYSIS": UNPAID,
    "PAYMENT_CREDIT_CARD_CAPTURE_REFUSED": UNPAID,
    "PAYMENT_BANK_SLIP_VIEWED": UNPAID,
    "PAYMENT_CHECKOUT_VIEWED": UNPAID,
    "PAYMENT_DELETED": Type(Effect.STEP, State.CANCELLED),
    "PAYMENT_RESTORED": REOPENED,
    "PAYMENT_RECEIVED_IN_CASH_UNDONE": REOPENED,
    "PAYMENT_CONFIRMED": Type(Effect.STEP, State.PROCESSING, reopens=True),
    "PAYMENT_RECEIVED": Type(Effect.STEP, State.SETTLED),
    "PAYMENT_REFUND_IN_PROGRESS": Type(Effect.NOTE),
    "PAYMENT_REFUND_DENIED": Type(Effect.NOTE),
    refunds.PARTIAL: Type(Effect.RETURN),
    refunds.WHOLE: Type(Effect.RETURN),
    refunds.LISTED: Type(Effect.RETURN),
    "PAYMENT_CHARGEBACK_REQUESTED": Type(Effect.DISPUTE, dispute=Dispute.OPEN),
    "PAYMENT_CHARGEBACK_DISPUTE": Type(Effect.DISPUTE, dispute=Dispute.DEFENDED),
    "PAYMENT_AWAITING_CHARGEBACK_REVERSAL": Type(Effect.DISPUTE, dispute=Dispute.WON),
}
TRANSFERS = {
    "TRANSFER_CREATED": State.CREATED,
    "TRANSFER_PENDING": State.CREATED,  # It may be scheduled for another day.
    "TRANSFER_IN_BANK_PROCESSING": State.PROCESSING,
    "TRANSFER_BLOCKED": State.HELD,
    "TRANSFER_DONE": State.SETTLED,
    "TRANSFER_FAILED": State.FAILED,
    "TRANSFER_CANCELLED": State.CANCELLED,
}
TYPES = (*PAYMENTS, *TRANSFERS)
CASH = "RECEIVED_IN_CASH"
PAID_STATUSES = ("CONFIRMED", "RECEIVED", "REFUND", "CHARGEBACK", "AWAITING_CHARGEBACK")  # By their start.
_TO_DAYS_END = timedelta(days=1, seconds=-1)
# Statuses that differ from the name of the event that gives them.
_BY_STATUS = {
    "PAYMENT_PENDING": "PAYMENT_CREATED",
    "PAYMENT_RECEIVED_IN_CASH": "PAYMENT_RECEIVED",
    "PAYMENT_REFUND_REQUESTED": "PAYMENT_REFUND_IN_PROGRESS",
    "TRANSFER_BANK_PROCESSING": "TRANSFER_IN_BANK_PROCESSING",
}
KEYS = {
    "type": "event",
    "event_id": "id",
    "time": "dateCreated",
    "status": "payment.status transfer.status",
    "external_id": "payment.externalReference transfer.externalReference",
    "transaction_id": "payment.id transfer.id",
    "payout_id": "transfer.id",
    "end_to_end_id": "transfer.endToEndIdentifier",
    "invoice_number": "payment.invoiceNumber",
    "method": "payment.billingType",
    "amount": "payment.value transfer.value",
    "net": "payment.netValue",
    "fee": "transfer.transferFee",
    "created_on": "payment.dateCreated transfer.dateCreated",
    "confirmed_on": "payment.confirmedDate",
    "settled_on": "payment.paymentDate transfer.effectiveDate",
    "reason": "transfer.failReason payment.chargeback.reason",
    "dispute_id": "payment.chargeback.id",
    "dispute_status": "payment.chargeback.status",
    "deadline": "payment.chargeback.deadlineToSendDisputeDocuments",
    "return_amount": "refund.value payment.refunds.value",
    "return_status": "refund.status payment.refunds.status",
    "return_number": "refund.number",
    "return_time": "refund.effectiveDate refund.dateCreated",
    "return_end_to_end_id": "refund.endToEndIdentifier",
    "names": "transfer.bankAccount.ownerName",
    "documents": "transfer.bankAccount.cpfCnpj",
    "keys": "transfer.bankAccount.pixAddressKey",
}


def type_of_status(is_transfer: bool, status: object) -> str:
    """For a payment or a transfer that comes with no event, as the API gives it."""
    type = f"{'TRANSFER' if is_transfer else 'PAYMENT'}_{status}" if status else ""
    return _BY_STATUS.get(type, type)


def describe(event: Facts, fields: Fields) -> Facts:
    is_transfer, ids = event.type in TRANSFERS, fields.ids("transaction_id", "end_to_end_id", "invoice_number")
    if "transaction_id" not in ids:
        fields.problems.append("transaction_id")
    event = replace(
        event,
        kind=Kind.PAYOUT if is_transfer else Kind.COLLECTION,
        direction=Direction.OUT if is_transfer else Direction.IN,
        keys=[f"{'transfer' if is_transfer else 'payment'}:{ids.get('transaction_id')}"],
        ids=ids,
        currency="BRL",
        at=fields.time("time"),
        reason=fields.text("reason"),
        names=fields.texts("names"),
        documents=[document for document in fields.texts("documents") if "*" not in document],
    )
    return _transfer(event, fields) if is_transfer else _payment(event, fields)


def _transfer(event: Facts, fields: Fields) -> Facts:
    state = TRANSFERS[event.type]
    event = replace(
        event, effect=Effect.STEP, state=state, amount=fields.money("amount", required=state == State.SETTLED)
    )
    if state != State.SETTLED:
        return replace(event, at=_time(fields, "created_on") if state == State.CREATED else event.at)
    if event.provider_status.lower() in FAILED_WORDS + CANCELLED_WORDS:
        fields.problems.append("status")
    return replace(event, fee=fields.money("fee"), at=_time(fields, "settled_on"))


def _payment(event: Facts, fields: Fields) -> Facts:
    row = PAYMENTS[event.type]
    if event.type.endswith(("_UPDATED", "_VIEWED")) and event.provider_status.startswith(PAID_STATUSES):
        return event  # As a step, it would show a payment that Recibo has not otherwise heard of as unpaid.
    is_cash = CASH in (event.provider_status, fields.text("method")) and row not in (UNPAID, REOPENED)
    amount = fields.money("amount", required=row.state == State.SETTLED)
    if is_cash:
        return replace(event, effect=Effect.STEP, state=State.CANCELLED, amount=amount, reason=PAID_OUTSIDE)
    event = replace(event, effect=row.effect, state=row.state, dispute=row.dispute, reopens=row.reopens)
    match row.state:
        case State.SETTLED:
            return replace(event, amount=amount, fee=_fee(amount, fields), at=_time(fields, "settled_on"))
        case State.PROCESSING:
            return replace(event, amount=amount, clearing=True, at=event.at or fields.time("confirmed_on"))
        case None:
            return _afterwards(event, fields, amount)
    # Asaas shows a fee on an unpaid charge, though it has not taken it.
    return replace(event, amount=amount, at=event.at or (fields.time("created_on") if row == UNPAID else None))


def _afterwards(event: Facts, fields: Fields, amount: Decimal | None) -> Facts:
    """A refund or a chargeback. Its body repeats the payment, which stands in if the settlement never comes."""
    number = fields.text("return_number")
    is_return = event.effect == Effect.RETURN and bool(number)
    if not (is_return or event.dispute):
        return replace(event, effect=Effect.NOTE, reason="")
    if is_return or fields.text("settled_on"):
        settled_at = _time(fields, "settled_on") if fields.text("settled_on") else None
        event = replace(event, original_amount=amount, original_fee=_fee(amount, fields), original_at=settled_at)
    # A payment from the API has no event of its own, so it must not count as one more chargeback.
    dispute_id = fields.text("dispute_id") or ("" if fields.text("type") else fields.text("transaction_id"))
    of_dispute = ({"dispute_id": dispute_id} if dispute_id else {}) | event.ids
    if event.dispute:
        last_day = fields.time("deadline")
        return replace(event, ids=of_dispute, amount=amount, deadline=last_day and last_day + _TO_DAYS_END)
    back = fields.money("return_amount", required=True)
    return_id = f"{fields.text('transaction_id')}/{(back or Decimal()).normalize():f}/{number}"
    is_lost = event.type == refunds.WHOLE and fields.text("dispute_status") == "DISPUTE_LOST"
    return replace(
        event,
        effect=Effect.REFUND if is_lost else Effect.RETURN,
        dispute=Dispute.LOST if is_lost else None,
        concedes=event.type == refunds.WHOLE,
        ids=(of_dispute if is_lost else event.ids) | {"return_id": return_id} | fields.ids("return_end_to_end_id"),
        amount=back,
        at=_time(fields, "return_time"),
        reason=event.reason if is_lost else "",
    )


def _fee(amount: Decimal | None, fields: Fields) -> Decimal | None:
    if amount is None or (net := fields.money("net")) is None:
        return None
    if net > amount:
        fields.problems.append("net")
    return amount - net


def _time(fields: Fields, name: str) -> datetime | None:
    """A field that gives only a day takes the moment of that day which is nearest to the event's own time."""
    stated, sent = fields.time(name), fields.time("time")
    if stated and sent and len(fields.text(name)) == len("2026-01-31"):
        return min(max(sent, stated), stated + _TO_DAYS_END)
    return stated or sent
