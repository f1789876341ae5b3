"""Wompi (Colombia): collections and payouts. docs/providers/wompi.md grades each fact."""

import hmac
import re
from dataclasses import replace
from typing import Any

from ingest.providers import (
    N_,
    Advice,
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
    encode,
    parse,
)
from ingest.providers.wompi import checksums
from ingest.providers.wompi.api import WompiApi

TRANSACTION = "transaction.updated"
TYPES = (TRANSACTION, "payout.updated", "nequi_token.updated", "bancolombia_transfer_token.updated")
STATES = {
    **dict.fromkeys(("PENDING", "PROCESSING", "READY_TO_FILE", "ADDED_TO_FILE"), State.PROCESSING),
    "APPROVED": State.SETTLED,
    **dict.fromkeys(("DECLINED", "ERROR", "VOIDED", "FAILED", "REJECTED"), State.FAILED),
    "CANCELLED": State.CANCELLED,
}
KEYS = {  # Under data.transaction. A payout's are in camelCase.
    "status": "status",
    "external_id": "reference",
    "transaction_id": "id",
    "batch_id": "payoutId",
    "amount": "amount_in_cents amountInCents",
    "payout_amount": "amountInCents",
    "currency": "currency",
    "time": "finalized_at",
    "reason": "failureReason.code failureReason.message failureReason status_message",
    "names": "customer_data.full_name payee.name",
    "documents": "customer_data.legal_id billing_data.legal_id payment_method.user_legal_id payee.legalId "
    "payee.document",
    "keys": "payee.accountNumber",
}
REASONS = {
    "declined": Reason(N_("the payer's bank declined it")),
    "error": Reason(N_("the payment system had an error")),
    "voided": Reason(N_("the card payment was voided")),
    "c01": Reason(N_("the account does not exist or is inactive"), Advice.DETAILS),
}
_CURRENCY = re.compile("[A-Z]{3}")
_HEADER = checksums.HEADER.lower()


class Wompi(Provider):
    name = "wompi"
    label = "Wompi"
    time_zone = "America/Bogota"
    currency = "COP"
    scale = 2
    paths = {name: [f"data.transaction.{key}" for key in keys.split()] for name, keys in KEYS.items()} | {
        "type": ["event"],
        "environment": ["environment"],
        "timestamp": ["timestamp"],
        "checksum": ["signature.checksum"],
        "batch": ["data.payout.id"],
    }
    types = TYPES
    api = WompiApi()
    paid_once = (Kind.PAYOUT, Kind.COLLECTION)
    personal = (
        *("customer_email", "customer_data", "billing_data", "shipping_address", "payment_method"),
        *("payee", "phone_number", "redirect_url"),
    )
    reasons = REASONS
    routes = {(TRANSACTION,): Route(optional=(State.PROCESSING,))}

    signature_headers = (checksums.HEADER,)
    covers = (*(f"data.transaction.{key}" for key in ("id", "status", *checksums.AMOUNTS)), "timestamp")
    scheme = N_(
        "Wompi signed the id, the status, the amount and the time. It does not sign the reference, the currency or "
        "the type."
    )
    registration = [
        Instruction(N_("In Wompi's dashboard, enter this as the URL of events."), "{url}"),
        Instruction(N_("Add Wompi's events secret below. It is not the private key, nor the integrity secret.")),
        Instruction(N_("For payouts, enter the same URL there too, and add their own events secret beside the first.")),
    ]
    registration_note = N_(
        "The worked example of a checksum in Wompi's documentation is wrong, so do not test with it."
    )
    when_silent = N_("Wompi tries an event again after 30 minutes, 3 hours and 24 hours, and then gives up.")

    def verify(self, request: Request, secret: str) -> Verdict:
        payload = parse(request.body)
        if not (claimed := checksums.claimed(payload, request.headers.get(_HEADER, ""))):
            return (
                Verdict.MALFORMED if _HEADER in request.headers or "signature" in (payload or {}) else Verdict.MISSING
            )
        if (text := checksums.signed_text(payload)) is None or not checksums.covers_enough(payload):
            return Verdict.MALFORMED
        return Verdict.VERIFIED if hmac.compare_digest(checksums.checksum(text, secret), claimed) else Verdict.MISMATCH

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        payload = parse(request.body)
        if verdict == Verdict.MALFORMED and checksums.claimed(payload) and not checksums.covers_enough(payload):
            return N_("Its checksum does not cover the id, the status and the amount, so it proves too little.")
        if verdict == Verdict.MISMATCH and b'"payoutId"' in request.body:
            return N_("It is about a payout, and Wompi signs those with a secret of their own.")
        if verdict == Verdict.MISMATCH and (payload or {}).get("environment") == "test":
            return N_("It comes from Wompi's test environment, which has a secret of its own.")
        return ""

    def seal(self, body: bytes, secret: str, timestamp: int) -> bytes:
        if (payload := parse(body)) is None or (text := checksums.signed_text(payload)) is None:
            return body
        return encode(payload | {"signature": payload["signature"] | {"checksum": checksums.checksum(text, secret)}})

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {checksums.HEADER: checksums.claimed(parse(body))}

    def identify(self, part: Any, headers: Headers) -> str:
        """A copy with other unsigned content is then a doubtful duplicate, and never a second event."""
        return checksums.claimed(part, headers.get(_HEADER, ""))

    def content(self, payload: Any) -> Any:
        if not isinstance(payload, dict):
            return payload
        kept = {key: value for key, value in payload.items() if key not in ("sent_at", "sentAt", "signature")}
        # With the checksum left out, a known event under a new one would not teach that checksum to `identify`.
        return kept | {"checksum": checksums.claimed(payload)}

    def describe(self, event: Facts, fields: Fields) -> Facts:
        if event.type != TRANSACTION:
            return replace(event, ids={"batch_id": batch} if (batch := fields.text("batch")) else {})
        ids, status = fields.ids("transaction_id", "batch_id"), event.provider_status.upper()
        state, currency = STATES.get(status), fields.text("currency").upper() or self.currency
        needed = {"transaction_id": "transaction_id" in ids, "status": state, "currency": _CURRENCY.fullmatch(currency)}
        fields.problems += [name for name, found in needed.items() if not found]
        is_payout, is_void = "batch_id" in ids or fields.raw("payout_amount") is not None, status == "VOIDED"
        finalized, stamped = fields.time("time"), fields.time("timestamp", unix=True)
        return replace(
            event,
            effect=Effect.STEP,
            state=state,
            kind=Kind.PAYOUT if is_payout else Kind.COLLECTION,
            direction=Direction.OUT if is_payout else Direction.IN,
            keys=[f"transaction:{ids.get('transaction_id')}"],
            ids=ids,
            amount=fields.money("amount", required=state == State.SETTLED),
            currency=currency if needed["currency"] else "",
            at=(stamped or finalized) if is_void else (finalized or stamped),  # A void may keep the approval's time.
            reason=(status if is_void else fields.text("reason") or status) if state == State.FAILED else "",
            undoes=is_void,
            sandbox=fields.text("environment") == "test",
            names=fields.texts("names"),
            documents=fields.texts("documents"),
        )


provider = Wompi()
