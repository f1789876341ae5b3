"""What Woovi's events mean."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ingest.providers import CANCELLED_WORDS, FAILED_WORDS, TEST, Direction, Dispute, Effect, Facts, Fields, Kind, State

PEOPLE = ("pix.payer", "pix.debitParty.holder", "pix.customer", "charge.customer", "originalTransaction.payer")
KEYS = {
    "type": "event",
    "ping": "data_criacao",
    "environment": "account.environment",
    "status": "dispute.status refundTransaction.status payment.status boleto.status pix.status charge.status",
    # Not the charge's, since an expired one can be paid.
    "money_status": "refundTransaction.status payment.status boleto.status pix.status",
    "external_id": "payment.correlationID charge.correlationID pix.charge.correlationID pixQrCode.correlationID "
    "pix.pixQrCode.correlationID originalTransaction.charge.correlationID",
    "charge_id": "charge.correlationID pix.charge.correlationID",
    "charge_amount": "charge.value",
    "charge_time": "charge.paidAt charge.updatedAt charge.createdAt",
    "charge_type": "charge.type",
    "boleto_status": "boleto.status charge.paymentMethods.boleto.status",
    "boleto_id": "boleto.boletoTransactionID",
    "boleto_amount": "boleto.value",
    "boleto_fee": "boleto.fee",
    "boleto_time": "boleto.settledAt",
    "payout_id": "payment.correlationID",
    "payout_status": "payment.status",
    "payout_amount": "payment.value transaction.value",
    "payout_fee": "transaction.fee payment.fee",
    "transaction_id": "pix.transactionID charge.transactionID pixQrCode.identifier",
    "end_to_end_id": "pix.endToEndId transaction.endToEndId originalTransaction.endToEndId dispute.endToEndId",
    "operation": "originalTransaction.type pix.type",
    "amount": "pix.value",
    "fee": "pix.fee charge.fee pix.charge.fee",
    "time": "refundTransaction.time pix.time transaction.time dispute.updatedAt dispute.createdAt",
    "return_id": "refundTransaction.endToEndId",
    "return_amount": "refundTransaction.value",
    "dispute_id": "dispute.id",
    "dispute_amount": "dispute.value",
    "reason": "transaction.providerRejectedReason error.code",
    "names": " ".join(f"{person}.name" for person in (*PEOPLE, "destination", "dispute")),
    "documents": " ".join(f"{person}.taxID.taxID" for person in (*PEOPLE, "destination")),
    "keys": "payment.destinationAlias destination.pixKey",
    # A return names both sides, and one of them is the merchant.
    "in_names": "originalTransaction.debitParty.holder.name",
    "in_documents": "originalTransaction.debitParty.holder.taxID.taxID",
    "out_names": "originalTransaction.creditParty.holder.name",
    "out_documents": "originalTransaction.creditParty.holder.taxID.taxID",
}
ORIGINALS = {"PAYMENT": Direction.IN, "WITHDRAW": Direction.OUT}
# A PIX between two keys of one account is both sent and received, under one end-to-end id.
SPACES = {Direction.IN: "pix", Direction.OUT: "sent"}


def _of(event: Facts, effect: Effect, direction: Direction, ids: dict[str, str], **keys: str) -> Facts:
    kind = Kind.COLLECTION if direction == Direction.IN else Kind.PAYOUT
    found = [f"{space}:{one}" for space, one in keys.items() if one]
    return replace(event, effect=effect, kind=kind, direction=direction, ids=ids, keys=found)


def _charge_key(fields: Fields) -> str:
    return f"charge:{charge}" if (charge := fields.text("charge_id")) else ""


def _charge(state: State, event: Facts, fields: Fields) -> Facts:
    event = _of(event, Effect.REQUEST, Direction.IN, fields.ids("transaction_id"), charge=fields.text("charge_id"))
    return replace(event, state=state, amount=fields.money("charge_amount"), at=fields.time("charge_time"))


def _paid(event: Facts, fields: Fields) -> Facts:
    ids, operation = fields.ids("end_to_end_id", "transaction_id"), fields.text("operation").upper()
    if fields.raw("amount") is None and "end_to_end_id" not in ids and "CHARGE_COMPLETED" in event.type:
        # With no PIX, the money comes with another event: for a boleto, days later.
        is_boleto = (
            fields.raw("boleto_amount") or fields.text("boleto_status") or fields.text("charge_type") == "BOLETO"
        )
        return replace(_charge(State.PROCESSING, event, fields), clearing=bool(is_boleto))
    if operation == "REFUND" or ids.get("end_to_end_id", "").startswith("D"):
        return _old_return(event, fields)
    if operation == "WITHDRAW":
        fields.problems.append("operation")
    at = fields.time("time")
    # An old body has no end-to-end id, and a static QR code gives all its PIX one transactionID.
    stand_in = f"{ids['transaction_id']}@{at.isoformat()}" if "transaction_id" in ids and at else ""
    event = _of(event, Effect.STEP, Direction.IN, ids, pix=ids.get("end_to_end_id", stand_in))
    amount, fee = fields.money("amount", required=True), fields.money("fee")
    return replace(event, state=State.SETTLED, answers=_charge_key(fields), amount=amount, fee=fee, at=at)


def _boleto(event: Facts, fields: Fields) -> Facts:
    ids = fields.ids("boleto_id", "transaction_id")
    return replace(
        _of(event, Effect.STEP, Direction.IN, ids, boleto=fields.text("charge_id") or ids.get("boleto_id", "")),
        state=State.SETTLED,
        answers=_charge_key(fields),
        amount=fields.money("boleto_amount", "charge_amount", required=True),  # The first includes interest.
        fee=fields.money("boleto_fee", "fee"),
        at=fields.time("boleto_time"),
    )


def _payout(state: State, event: Facts, fields: Fields) -> Facts:
    ids = fields.ids("end_to_end_id")
    return replace(
        _of(event, Effect.STEP, Direction.OUT, ids, payout=fields.text("payout_id"), sent=ids.get("end_to_end_id", "")),
        state=state,
        amount=fields.money("payout_amount", required=state == State.SETTLED),
        fee=fields.money("payout_fee") if state == State.SETTLED else None,
        at=fields.time("time"),
        reason=fields.text("reason"),
    )


def _return(effect: Effect, event: Facts, fields: Fields) -> Facts:
    """The original's type gives the direction, since Woovi's own example sends both events for one return."""
    if not (direction := ORIGINALS.get(fields.text("operation").upper())):
        fields.problems.append("operation")
        return event
    ids = fields.ids("end_to_end_id", "return_id")
    keys = {SPACES[direction]: ids.get("end_to_end_id", ""), "return": ids.get("return_id", "")}
    return replace(
        _of(event, effect, direction, ids, **keys),
        amount=fields.money("return_amount", required=effect == Effect.RETURN),
        at=fields.time("time"),
        names=event.names or fields.texts(f"{direction}_names"),
        documents=event.documents or fields.texts(f"{direction}_documents"),
    )


def _old_return(event: Facts, fields: Fields) -> Facts:
    """Its `pix` is the return itself. Only its charge, or a newer event for the same return, leads to the payment."""
    return_id = fields.text("end_to_end_id")
    direction = Direction.IN if event.external_id else Direction.OUT
    event = _of(event, Effect.RETURN, direction, {"return_id": return_id}, **{"return": return_id})
    amount = fields.money("amount", required=True)
    return replace(event, answers=_charge_key(fields), amount=amount, at=fields.time("time"))


def _dispute(stage: Dispute, event: Facts, fields: Fields) -> Facts:
    pix = fields.text("end_to_end_id")
    # Woovi may announce one dispute twice, under review and then open.
    ids = {"dispute_id": fields.text("dispute_id") or pix, "end_to_end_id": pix}
    event = _of(event, Effect.DISPUTE, Direction.IN, ids, pix=pix)
    return replace(event, dispute=stage, amount=fields.money("dispute_amount"), at=fields.time("time"))


TYPES: dict[str, Callable[[Facts, Fields], Facts]] = {
    "OPENPIX:CHARGE_CREATED": partial(_charge, State.CREATED),
    "OPENPIX:CHARGE_EXPIRED": partial(_charge, State.EXPIRED),
    "OPENPIX:CHARGE_COMPLETED": _paid,
    "OPENPIX:CHARGE_COMPLETED_NOT_SAME_CUSTOMER_PAYER": _paid,
    "OPENPIX:TRANSACTION_RECEIVED": _paid,
    "BOLETO_SETTLED": _boleto,
    "OPENPIX:MOVEMENT_CONFIRMED": partial(_payout, State.SETTLED),
    "OPENPIX:MOVEMENT_FAILED": partial(_payout, State.FAILED),
    "OPENPIX:MOVEMENT_REMOVED": partial(_payout, State.CANCELLED),
    "PIX_TRANSACTION_REFUND_SENT_CONFIRMED": partial(_return, Effect.RETURN),
    "PIX_TRANSACTION_REFUND_RECEIVED_CONFIRMED": partial(_return, Effect.RETURN),
    "PIX_TRANSACTION_REFUND_SENT_REJECTED": partial(_return, Effect.NOTE),
    "PIX_TRANSACTION_REFUND_RECEIVED_REJECTED": partial(_return, Effect.NOTE),
    "OPENPIX:TRANSACTION_REFUND_RECEIVED": _old_return,
    "OPENPIX:DISPUTE_CREATED": partial(_dispute, Dispute.OPEN),
    "OPENPIX:DISPUTE_ACCEPTED": partial(_dispute, Dispute.LOST),
    "OPENPIX:DISPUTE_REJECTED": partial(_dispute, Dispute.WON),
    "OPENPIX:DISPUTE_CANCELED": partial(_dispute, Dispute.CANCELLED),
}
_BY_BARE_NAME = {type.rpartition(":")[2]: type for type in TYPES}
_OLD_CHARGES = {"ACTIVE": "CHARGE_CREATED", "EXPIRED": "CHARGE_EXPIRED", "COMPLETED": "CHARGE_COMPLETED"}
_OLD_PAYOUTS = {"CONFIRMED": "MOVEMENT_CONFIRMED", "FAILED": "MOVEMENT_FAILED"}


def type_of(fields: Fields) -> str:
    """One spelling for each type, whatever its prefix, so that a handler's pattern needs only one."""
    if fields.text("ping") and not any(map(fields.raw, ("end_to_end_id", "external_id", "amount"))):
        return TEST
    named = fields.text("type") or _old_type(fields)
    return _BY_BARE_NAME.get(named.rpartition(":")[2], named)


def _old_type(fields: Fields) -> str:
    if fields.raw("amount") is not None:
        if fields.text("end_to_end_id").startswith("D"):
            return "TRANSACTION_REFUND_RECEIVED"
        return "CHARGE_COMPLETED" if fields.text("charge_id") else "TRANSACTION_RECEIVED"
    if fields.text("payout_id"):
        return _OLD_PAYOUTS.get(fields.text("payout_status"), "")
    return _OLD_CHARGES.get(fields.text("status"), "") if fields.text("charge_id") else ""


def describe(event: Facts, fields: Fields) -> Facts:
    event = replace(
        event,
        currency="BRL",
        sandbox=fields.text("environment").upper() == "TESTING",
        names=fields.texts("names"),
        documents=fields.texts("documents"),
    )
    event = TYPES[event.type](event, fields)
    if event.effect and not event.keys:
        fields.problems.append("charge_id" if event.effect == Effect.REQUEST else "end_to_end_id")
    moves_money = event.effect == Effect.RETURN or event.state == State.SETTLED
    if moves_money and fields.text("money_status").lower() in FAILED_WORDS + CANCELLED_WORDS:
        fields.problems.append("status")
    return event
