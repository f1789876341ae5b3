"""Each step of a delivery's signature check, as it came out when its verdict was given."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from dashboard.common import formats
from ingest.models.deliveries import Delivery
from ingest.providers import Provider, Verdict
from ingest.rules.diagnosis import SECOND_DIGITS
from ingest.rules.providers.request import SUBJECT
from ingest.rules.verification import Proof


@dataclass(frozen=True)
class Step:
    title: str
    passed: bool | None  # None: it was not reached.
    text: str = ""


def steps(delivery: Delivery) -> list[Step]:
    provider = delivery.source.rules
    if not provider.installed or delivery.verdict == Verdict.ERROR:
        return [Step(_("Signature"), None, _("The provider's code is not there to ask, or failed on it."))]
    if delivery.verified and not delivery.secret_id:
        subject = delivery.headers.get(SUBJECT)
        text = _("The front vouched for %(subject)s.") % {"subject": subject} if subject else ""
        return [Step(_("Client certificate") if subject else _("Signature"), True, text)]
    proof = delivery.source.verifier().prove(delivery.headers, bytes(delivery.body))
    readable = proof.verdict in (Verdict.VERIFIED, Verdict.MISMATCH)
    if type(provider).verify is not Provider.verify:
        return [*_address(delivery), *_own_scheme(delivery, proof, readable)]
    return [
        *_address(delivery),
        Step(_("Signature header"), *_header(provider, proof)),
        Step(_("Format"), *_format(proof)),
        Step(_("HMAC-SHA256"), *(_hmac(delivery) if readable else (None, ""))),
        Step(_("Timestamp"), *_freshness(delivery, proof.timestamp)),
    ]


def _address(delivery: Delivery) -> list[Step]:
    if delivery.verdict != Verdict.BLOCKED:
        return []
    return [Step(_("Address"), False, _("The sender's address was not on the source's allow-list."))]


def _own_scheme(delivery: Delivery, proof: Proof, readable: bool) -> Iterator[Step]:
    if not readable:
        text = _("None came.") if proof.verdict == Verdict.MISSING else _("It cannot be read.")
        yield from (Step(_("Signature or token"), False, text), Step(_("Secret"), None))
        return
    yield Step(_("Signature or token"), True, _("It is there."))
    if delivery.secret_id:
        yield Step(_("Secret"), True, _("It passes with secret #%(secret)s.") % {"secret": delivery.secret_id})
    else:
        yield Step(_("Secret"), False, _("It passed with no secret that was active then."))
    if proof.timestamp:
        yield Step(_("Timestamp"), *_freshness(delivery, proof.timestamp))


def _header(provider: Provider, proof: Proof) -> tuple[bool, str]:
    if proof.verdict == Verdict.MISSING:
        return False, _("No %(header)s came.") % {"header": next(iter(provider.signature_headers), "signature")}
    return True, _("It is there.")


def _format(proof: Proof) -> tuple[bool | None, str]:
    if proof.timestamp:
        return True, _("It holds a digest, and the timestamp %(timestamp)s.") % {"timestamp": proof.timestamp}
    if proof.verdict == Verdict.UNSIGNED:
        return False, _("It holds the word “unsigned” in place of a digest.")
    return (None, "") if proof.verdict == Verdict.MISSING else (False, _("The digest or the timestamp cannot be read."))


def _hmac(delivery: Delivery) -> tuple[bool | None, str]:
    if not delivery.secret_id:
        return False, _("No secret that was active then gives this digest for the timestamp and the body.")
    return True, _("Secret #%(secret)s gives this digest for the timestamp and the body.") % {
        "secret": delivery.secret_id
    }


def _freshness(delivery: Delivery, timestamp: str) -> tuple[bool | None, str]:
    if not timestamp or not delivery.secret_id or delivery.verdict == Verdict.BLOCKED:
        return None, ""
    accepted = delivery.recovery is not None and delivery.recovery.accepts_stale
    passed = delivery.verdict == Verdict.VERIFIED and not accepted
    if len(timestamp) > SECOND_DIGITS:
        return passed, _("It is not a time in seconds.")
    late = int(delivery.received_at.timestamp()) - int(timestamp)
    text = _("Signed %(offset)s before it arrived.") if late >= 0 else _("Dated %(offset)s after it arrived.")
    return passed, text % {"offset": formats.duration(late)}
