"""Any sender that follows the Standard Webhooks specification. Its events join no payment."""

import hmac
import re
from dataclasses import replace
from datetime import UTC, datetime

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from ingest.providers import N_, Facts, Fields, Headers, Instruction, Provider, Request, Verdict

ID, TIMESTAMP, SIGNATURE = "webhook-id", "webhook-timestamp", "webhook-signature"
_SECONDS = re.compile("[0-9]{1,11}")
_SECRET = re.compile("(whsec_)?[A-Za-z0-9+/]+={0,2}")


class StandardWebhooks(Provider):
    name = "standard-webhooks"
    label = "Standard Webhooks"
    time_zone = "UTC"
    currency = "USD"  # Its events make no payments, but every provider names one.
    scale = 2
    paths = {"type": ["type"], "status": ["data.status"], "external_id": ["data.external_id"], "time": ["timestamp"]}
    types = ()
    any_type = True

    signature_headers = (SIGNATURE, TIMESTAMP, ID)
    secret_prefix = "whsec_"
    signs_ids = True
    scheme = N_("The sender knew the secret, and signed these exact bytes with their id and the time of sending.")
    registration = [
        Instruction(N_("Register this URL with the sender."), "{url}"),
        Instruction(N_("Add the secret that it gives you, below. It starts with whsec_.")),
    ]
    registration_note = N_("Its events reach handlers and destinations, and join no payment.")

    def verify(self, request: Request, secret: str) -> Verdict:
        """The library's own check reads the clock, and could not tell a late delivery from a forged one."""
        if SIGNATURE not in request.headers:
            return Verdict.MISSING
        claimed = [one.encode() for one in request.headers[SIGNATURE].split() if one.startswith("v1,")]
        event_id, timestamp = self.event_id(request.headers), self.timestamp(request)
        if not (claimed and event_id and _SECONDS.fullmatch(timestamp)):
            return Verdict.MALFORMED
        try:
            expected = self.sign(request.body, secret, int(timestamp), event_id)[SIGNATURE].encode()
        except (ValueError, EmptyWebhookSecretError):  # A diagnosis also tries the secrets of other sources.
            return Verdict.MISMATCH
        return Verdict.VERIFIED if any(hmac.compare_digest(expected, one) for one in claimed) else Verdict.MISMATCH

    def timestamp(self, request: Request) -> str:
        return request.headers.get(TIMESTAMP, "").strip()

    def event_id(self, headers: Headers) -> str:
        return headers.get(ID, "").strip()

    def check_secret(self, secret: str) -> None:
        try:
            is_usable = _SECRET.fullmatch(secret) and Webhook(secret)
        except (ValueError, EmptyWebhookSecretError):
            is_usable = None
        if not is_usable:
            raise ValueError(N_("A Standard Webhooks secret is whsec_ and then base64, with no spaces."))

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        if verdict == Verdict.MALFORMED and "v1," not in request.headers.get(SIGNATURE, ""):
            return N_("It has no v1 signature. Recibo does not check the asymmetric kinds.")
        return ""

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        signature = Webhook(secret).sign(event_id, datetime.fromtimestamp(timestamp, UTC), body)
        return {ID: event_id, TIMESTAMP: str(timestamp), SIGNATURE: signature}

    def describe(self, event: Facts, fields: Fields) -> Facts:
        return replace(event, at=fields.time("time"))


provider = StandardWebhooks()
