"""Asaas (PIX, boleto and card, Brazil). docs/providers/asaas.md grades each fact."""

from typing import Any

from ingest.providers import (
    N_,
    PIX_REASONS,
    Facts,
    Fields,
    Headers,
    Instruction,
    Provider,
    Request,
    Route,
    State,
    Verdict,
)
from ingest.providers.asaas import reading, refunds
from ingest.providers.asaas.api import AsaasApi

TOKEN = "asaas-access-token"


class Asaas(Provider):
    name = "asaas"
    label = "Asaas"
    time_zone = "America/Sao_Paulo"
    currency = "BRL"
    scale = 0
    major_units = True
    paths = {name: keys.split() for name, keys in reading.KEYS.items()}
    types = reading.TYPES
    api = AsaasApi()
    # Its links open pages that show the payer, and need no sign-in.
    personal = ("bankAccount", "creditCard", "description", "invoiceUrl", "bankSlipUrl", "transactionReceiptUrl")
    reasons = PIX_REASONS
    routes = {
        ("TRANSFER_",): Route(optional=(State.CREATED, State.PROCESSING)),
        ("PAYMENT_", "REFUND_"): Route(optional=(State.CREATED,), failure=State.CANCELLED, returns=True),
    }

    tokens = (TOKEN,)
    covers = ()
    scheme = N_("The sender knew the token. Nothing signs the body or dates it.")
    registration = [
        Instruction(N_("Choose a long random token, and add it below as the secret.")),
        Instruction(N_("In Asaas, add a webhook with this URL and that token, for payments and transfers."), "{url}"),
        Instruction(
            N_("Turn on the webhook and its queue. Create a charge, and watch for it at the top of this page.")
        ),
    ]
    when_silent = N_(
        "After 15 failed deliveries Asaas pauses its whole queue until someone turns it on again, and it drops events "
        "after 14 days. Check the webhook's queue in Asaas now."
    )
    registration_note = N_("After 15 failed deliveries Asaas pauses its whole queue until someone turns it on again.")

    def verify(self, request: Request, secret: str) -> Verdict:
        if TOKEN not in request.headers:
            return Verdict.MISSING
        return Verdict.VERIFIED if request.carries(TOKEN, secret) else Verdict.MISMATCH

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        if verdict != Verdict.MISSING:
            return ""
        return N_("Asaas sends a token only if its webhook was given one. Refusals count toward pausing its queue.")

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {TOKEN: secret}

    def split(self, payload: dict[str, Any]) -> list[dict[str, Any]]:
        if not isinstance(payment := payload.get("payment"), dict):
            return [payload]
        return refunds.split(payload, payload.get("event") or reading.type_of_status(False, payment.get("status")))

    def identify(self, part: Any, headers: Headers) -> str:
        return event_id if isinstance(part, dict) and isinstance(event_id := part.get("id"), str) else ""

    def content(self, payload: Any) -> Any:
        is_listed = isinstance(payload, dict) and payload.get("event") == refunds.LISTED
        return refunds.content(payload) if is_listed else payload

    def type_of(self, fields: Fields, headers: Headers) -> str:
        return fields.text("type") or reading.type_of_status(bool(fields.text("payout_id")), fields.text("status"))

    def describe(self, event: Facts, fields: Fields) -> Facts:
        return reading.describe(event, fields)


provider = Asaas()
