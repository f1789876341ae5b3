"""Woovi, formerly OpenPix (PIX and boleto, Brazil). docs/providers/woovi.md grades each fact."""

from ingest.providers import (
    N_,
    PIX_REASONS,
    Advice,
    Facts,
    Fields,
    Headers,
    Instruction,
    Option,
    Provider,
    Reason,
    Request,
    Route,
    State,
    Verdict,
)
from ingest.providers.woovi import reading, signatures
from ingest.providers.woovi.api import WooviApi

RSA, HMAC = "x-webhook-signature", "x-openpix-signature"
REASONS = {
    "pay_pix_key_error": Reason(N_("the PIX key could not be paid"), Advice.DETAILS),
    "pix_key_info_not_found": Reason(N_("the PIX key does not exist"), Advice.DETAILS),
    "pix_key_info_error": Reason(N_("the PIX key could not be looked up"), Advice.RETRY),
    "alias_limit_error": Reason(N_("too many PIX keys were looked up"), public=False),
    "reach_transfer_limit": Reason(N_("the paying account reached its limit"), Advice.FUNDS, public=False),
}


class Woovi(Provider):
    name = "woovi"
    label = "Woovi"
    time_zone = "America/Sao_Paulo"
    currency = "BRL"
    scale = 2
    paths = {name: keys.split() for name, keys in reading.KEYS.items()}
    types = reading.TYPES
    api = WooviApi()
    returns_by_request = True
    personal = (
        *("payer", "customer", "destination", "destinationAlias", "debitParty", "creditParty"),
        *("infoPagador", "comment", "additionalInfo", "metadata"),
        *("dispute.email", "dispute.phoneNumber", "dispute.disputeReason"),
    )
    reasons = PIX_REASONS | REASONS
    routes = {
        ("OPENPIX:MOVEMENT_",): Route(returns=True),
        ("BOLETO_",): Route(optional=(State.CREATED,), failure=State.EXPIRED),
        ("OPENPIX:", "PIX_"): Route(optional=(State.CREATED,), failure=State.EXPIRED, returns=True),
    }

    signature_headers = ("x-webhook-signature", "X-OpenPix-Signature")
    tokens = ("Authorization",)
    options = {
        "public_keys": Option(
            N_("Further public keys"),
            N_("Recibo ships with Woovi's key. When /api/v1/webhook/public-keys lists a new one, paste it here."),
            check=signatures.check_keys,
        )
    }
    scheme = N_(
        "Woovi signed these exact bytes and the sender knew the token, or they match the webhook's own HMAC key. "
        "Nothing dates them."
    )
    registration = [
        Instruction(N_("Choose a long random token, and add it below as the secret.")),
        Instruction(N_("In Woovi, register this URL for each type of event that you use."), "{url}"),
        Instruction(N_("Give each webhook this header, with the token and nothing else."), "Authorization: TOKEN"),
        Instruction(N_("Woovi sends a test when you save. Watch for it at the top of this page.")),
    ]
    registration_note = N_(
        "One key signs for all of Woovi's customers, so its signature alone does not show that an event is yours. "
        "A webhook's older HMAC key also works as a secret."
    )
    when_silent = N_("Woovi gives up on an event after about 43 minutes. Resend those that failed from its dashboard.")

    def verify(self, request: Request, secret: str) -> Verdict:
        headers = request.headers
        if HMAC in headers and signatures.has_mac(headers[HMAC].strip(), secret, request.body):
            return Verdict.VERIFIED
        if RSA in headers and request.carries("Authorization", secret) and _is_from_woovi(request):
            return Verdict.VERIFIED
        could_match = HMAC in headers or (RSA in headers and "authorization" in headers)
        return Verdict.MISMATCH if could_match else Verdict.MISSING

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        if RSA not in request.headers:
            return ""
        if not _is_from_woovi(request):
            return N_(
                "No known key of Woovi's signed this body. If Woovi has a new key, add it in the source's settings."
            )
        if "authorization" not in request.headers:
            return N_(
                "Woovi signed it, but it has no Authorization header, so it may concern another customer of theirs."
            )
        return N_("Woovi signed it, but its Authorization header is not this source's token.")

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {"X-OpenPix-Signature": signatures.mac(secret, body)}

    def type_of(self, fields: Fields, headers: Headers) -> str:
        return reading.type_of(fields)

    def describe(self, event: Facts, fields: Fields) -> Facts:
        return reading.describe(event, fields)


def _is_from_woovi(request: Request) -> bool:
    return signatures.is_from_woovi(request.headers[RSA].strip(), request.body, request.options.get("public_keys", ""))


provider = Woovi()
