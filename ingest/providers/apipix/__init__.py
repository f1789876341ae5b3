"""API Pix, the standard of Brazil's central bank, with Efí's additions. docs/providers/apipix.md grades each fact."""

from typing import Any

from ingest.providers import (
    N_,
    PIX_REASONS,
    Facts,
    Fields,
    Headers,
    Instruction,
    Option,
    Provider,
    Reason,
    Request,
    Route,
    Verdict,
)
from ingest.providers.apipix import reading, subjects
from ingest.providers.apipix.api import PixApi

REASONS = {
    "med_fraude": Reason(N_("fraud was reported"), public=False),
    "med_operacional": Reason(N_("a bank made an operational error")),
}


class ApiPix(Provider):
    name = "apipix"
    label = "API Pix"
    time_zone = "America/Sao_Paulo"
    currency = "BRL"
    scale = 0
    major_units = True
    paths = {name: keys.split() for name, keys in reading.KEYS.items()}
    types = reading.TYPES
    api = PixApi()
    personal = ("pagador", "favorecido", "chave", "infoPagador", "descricao", "motivo")
    reasons = PIX_REASONS | REASONS
    routes = {("pix.send", "pix.sent"): Route(returns=True), ("pix.",): Route(failure=None, returns=True)}

    tokens = ("?hmac",)
    suffixes = ("/pix",)
    covers = ()
    options = {
        "subject": Option(
            N_("Subject of the bank's certificate"),
            N_(
                "For mutual TLS, such as CN=pix.bank.example,O=Bank. A delivery is verified if the TLS front accepted "
                "a client certificate that has all these parts. Set it only once your front replaces the header "
                "X-Client-Subject on every request, as Recibo's HAProxy configuration does."
            ),
            check=subjects.check,
        )
    }
    scheme = N_(
        "The sender knew the token, or held the bank's client certificate. Neither signs the body or dates it, and "
        "the bank uses one certificate for all its customers."
    )
    registration = [
        Instruction(
            N_("With a token: choose a long random one, add it below as the secret, and register this URL."),
            "{url}?hmac=TOKEN&ignorar=",
        ),
        Instruction(
            N_(
                "With mutual TLS: give HAProxy the bank's authority, set the certificate's subject in this source's "
                "settings, and register this URL, with no token."
            ),
            "{url}",
        ),
        Instruction(N_("Register it once for each PIX key. The bank appends /pix by itself.")),
    ]
    registration_note = N_("A PIX with no txid is never notified. Only a sweep finds it.")

    def verify(self, request: Request, secret: str) -> Verdict:
        if "?hmac" not in request.headers:
            return Verdict.MISMATCH if request.subject else Verdict.MISSING
        # The bank appends /pix to the whole URL, and so to a token that stands last.
        return Verdict.VERIFIED if request.carries("?hmac", secret, f"{secret}/pix") else Verdict.MISMATCH

    def vouched(self, request: Request) -> bool:
        return subjects.matches(request.subject, request.options.get("subject", ""))

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        if request.subject and not self.vouched(request):
            return N_(
                "Its client certificate was accepted by the TLS front, but the source does not name that subject."
            )
        if not request.subject and "x-client-subject" in request.headers:
            return N_("It names a client certificate, but did not come from an address in RECIBO_TRUSTED_PROXIES.")
        if not request.subject and "?hmac" not in request.headers:
            return N_(
                "It had no token, and no trusted proxy reported a client certificate. Efí sends one such request on "
                "purpose when a URL is registered, and expects the refusal."
            )
        return ""

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {"?hmac": secret, "?ignorar": "/pix"}

    def split(self, payload: dict[str, Any]) -> list[dict[str, Any]]:
        return reading.split(payload)

    def type_of(self, fields: Fields, headers: Headers) -> str:
        return reading.type_of(fields)

    def describe(self, event: Facts, fields: Fields) -> Facts:
        return reading.describe(event, fields)


provider = ApiPix()
