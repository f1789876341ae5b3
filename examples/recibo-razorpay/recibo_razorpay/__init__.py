"""Razorpay (India): payments and refunds."""

import hmac
from dataclasses import replace

from ingest.providers import (
    Direction,
    Effect,
    Facts,
    Fields,
    Headers,
    Instruction,
    Kind,
    Provider,
    Reason,
    Request,
    Route,
    State,
    Verdict,
)

SIGNATURE, EVENT_ID = "X-Razorpay-Signature", "X-Razorpay-Event-Id"
TYPES = {
    "payment.authorized": (Effect.STEP, State.PROCESSING),
    "payment.captured": (Effect.STEP, State.SETTLED),
    "order.paid": (Effect.STEP, State.SETTLED),  # The same money as payment.captured, so it counts once.
    "payment.failed": (Effect.STEP, State.FAILED),
    "refund.processed": (Effect.RETURN, None),
}
PAYMENT, REFUND = "payload.payment.entity", "payload.refund.entity"


class Razorpay(Provider):
    name = "razorpay"
    label = "Razorpay"
    time_zone = "Asia/Kolkata"
    currency = "INR"
    scale = 2
    types = TYPES
    reverses = True  # A payer can retry a failed UPI payment, which is then captured under the same id.
    paths = {
        "type": ["event"],
        "time": ["created_at"],
        "account": ["account_id"],
        "status": [f"{REFUND}.status", f"{PAYMENT}.status"],
        "external_id": [f"{PAYMENT}.order_id"],
        "transaction_id": [f"{PAYMENT}.id", f"{REFUND}.payment_id"],
        "amount": [f"{PAYMENT}.amount"],
        "fee": [f"{PAYMENT}.fee"],
        "currency": [f"{PAYMENT}.currency", f"{REFUND}.currency"],
        "captured": [f"{PAYMENT}.captured"],
        "reason": [f"{PAYMENT}.error_reason"],
        "return_id": [f"{REFUND}.id"],
        "return_amount": [f"{REFUND}.amount"],
    }
    personal = ("email", "contact", "vpa", "card", "notes", "description")
    reasons = {"payment_failed": Reason("the payer's bank did not complete it")}
    routes = {("payment.", "order.", "refund."): Route(optional=(State.PROCESSING,), returns=True)}

    signature_headers = (SIGNATURE,)
    scheme = "The sender knew the secret, and signed these exact bytes. Nothing dates them."
    registration = [
        Instruction("Choose a long random secret, and add it below."),
        Instruction("In Razorpay's dashboard, add a webhook with that secret and this URL.", "{url}"),
        Instruction("Subscribe it to these events.", ", ".join(TYPES)),
    ]

    def verify(self, request: Request, secret: str) -> Verdict:
        if (claimed := request.headers.get(SIGNATURE.lower())) is None:
            return Verdict.MISSING
        is_right = hmac.compare_digest(claimed.encode(), _signature(request.body, secret).encode())
        return Verdict.VERIFIED if is_right else Verdict.MISMATCH

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {SIGNATURE: _signature(body, secret), EVENT_ID: event_id}

    def event_id(self, headers: Headers) -> str:
        return headers.get(EVENT_ID.lower(), "")

    def describe(self, event: Facts, fields: Fields) -> Facts:
        (effect, state), ids = TYPES[event.type], fields.ids("transaction_id", "return_id")
        if effect == Effect.RETURN and fields.raw("captured") is False:
            # Razorpay gives back by itself what was never captured, and so never reached the merchant.
            effect, state = Effect.STEP, State.CANCELLED
        if "transaction_id" not in ids:
            fields.problems.append("transaction_id")
        # Other currencies have other units, and their fees may be in rupees.
        if fields.text("currency") != self.currency:
            fields.problems.append("currency")
        return replace(
            event,
            effect=effect,
            state=state,
            kind=Kind.COLLECTION,
            direction=Direction.IN,
            keys=[f"payment:{ids.get('transaction_id')}"],
            ids=ids,
            amount=fields.money("amount" if state else "return_amount", required=True),
            fee=fields.money("fee") if state == State.SETTLED else None,
            currency=self.currency,
            at=fields.time("time", unix=True),
            account=fields.text("account"),
            reason=fields.text("reason"),
        )


def _signature(body: bytes, secret: str) -> str:
    return hmac.digest(secret.encode(), body, "sha256").hex()
