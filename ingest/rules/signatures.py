"""Verdicts, and the commonest scheme: an HMAC-SHA256 of `<timestamp>.<raw body>`."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

Headers = Mapping[str, str]  # Names are in lower case.

TIMESTAMP = re.compile(r"[0-9]{1,20}")
_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


class Verdict(StrEnum):
    VERIFIED = "verified"
    STALE = "stale"
    MISMATCH = "mismatch"
    MISSING = "missing"
    MALFORMED = "malformed"
    UNSIGNED = "unsigned"
    BLOCKED = "blocked"  # From outside the source's allow-list, whatever its signature.
    ERROR = "error"  # The provider's code raised or hung, so nothing is known.


@dataclass(frozen=True, slots=True)
class Signature:
    """What a delivery's headers claim."""

    timestamp: str  # As sent, since its text is what was signed.
    digests: tuple[str, ...]


def well_formed(timestamp: str, *digests: str) -> Signature | Verdict:
    usable = tuple(map(str.lower, filter(_DIGEST.fullmatch, digests)))
    return Signature(timestamp, usable) if usable and TIMESTAMP.fullmatch(timestamp) else Verdict.MALFORMED


def sign(secret: str, timestamp: int | str, body: bytes) -> str:
    return hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


def matches(signature: Signature, secret: str, body: bytes) -> bool:
    expected = sign(secret, signature.timestamp, body)
    return any(hmac.compare_digest(expected, digest) for digest in signature.digests)
