"""Each step of a delivery's signature check, as it came out when its verdict was given."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from dashboard.common import formats
from ingest.models.deliveries import Delivery
from ingest.providers.diagnosis import SECOND_DIGITS
from ingest.rules.signatures import Signature, Verdict


@dataclass(frozen=True)
class Step:
    title: str
    passed: bool | None  # None: it was not reached.
    text: str = ""


def steps(delivery: Delivery) -> list[Step]:
    signature = delivery.source.rules.signature(delivery.headers)
    readable = signature if isinstance(signature, Signature) else None
    return [
        *_address(delivery),
        Step(_("Signature header"), *_header(delivery, signature)),
        Step(_("Format"), *_format(signature)),
        Step(_("HMAC-SHA256"), *_hmac(delivery, readable)),
        Step(_("Timestamp"), *_freshness(delivery, readable)),
    ]


def _address(delivery: Delivery) -> list[Step]:
    if delivery.verdict != Verdict.BLOCKED:
        return []
    return [Step(_("Address"), False, _("The sender's address was not on the source's allow-list."))]


def _header(delivery: Delivery, signature: Signature | Verdict) -> tuple[bool, str]:
    if signature == Verdict.MISSING:
        return False, _("No %(header)s came.") % {"header": delivery.source.rules.signature_headers[0]}
    return True, _("It is there.")


def _format(signature: Signature | Verdict) -> tuple[bool | None, str]:
    if isinstance(signature, Signature):
        return True, _("It holds a digest, and the timestamp %(timestamp)s.") % {"timestamp": signature.timestamp}
    if signature == Verdict.UNSIGNED:
        return False, _("It holds the word “unsigned” in place of a digest.")
    return (None, "") if signature == Verdict.MISSING else (False, _("The digest or the timestamp cannot be read."))


def _hmac(delivery: Delivery, signature: Signature | None) -> tuple[bool | None, str]:
    if not signature:
        return None, ""
    if not delivery.secret_id:
        return False, _("No secret that was active then gives this digest for the timestamp and the body.")
    return True, _("Secret #%(secret)s gives this digest for the timestamp and the body.") % {
        "secret": delivery.secret_id
    }


def _freshness(delivery: Delivery, signature: Signature | None) -> tuple[bool | None, str]:
    if not signature or not delivery.secret_id or delivery.verdict == Verdict.BLOCKED:
        return None, ""
    accepted = delivery.recovery is not None and delivery.recovery.accepts_stale
    passed = delivery.verdict == Verdict.VERIFIED and not accepted
    if len(signature.timestamp) > SECOND_DIGITS:
        return passed, _("It is not a time in seconds.")
    late = int(delivery.received_at.timestamp()) - int(signature.timestamp)
    text = _("Signed %(offset)s before it arrived.") if late >= 0 else _("Dated %(offset)s after it arrived.")
    return passed, text % {"offset": formats.duration(late)}
