"""Both providers sign `<timestamp>.<raw body>` with HMAC-SHA256. They differ only in their headers."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

Headers = Mapping[str, str]  # Names are in lower case.

_TIMESTAMP = re.compile(r"[0-9]{1,20}")
_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


class Verdict(StrEnum):
    VERIFIED = "verified"
    STALE = "stale"
    MISMATCH = "mismatch"
    MISSING = "missing"
    MALFORMED = "malformed"
    UNSIGNED = "unsigned"
    BLOCKED = "blocked"  # From outside the source's allow-list, whatever its signature.


@dataclass(frozen=True, slots=True)
class Signature:
    """What a delivery's headers claim."""

    timestamp: str  # As sent, since its text is what was signed.
    digests: tuple[str, ...]


def well_formed(timestamp: str, *digests: str) -> Signature | Verdict:
    usable = tuple(digest.lower() for digest in digests if _DIGEST.fullmatch(digest))
    return Signature(timestamp, usable) if usable and _TIMESTAMP.fullmatch(timestamp) else Verdict.MALFORMED


def sign(secret: str, timestamp: int | str, body: bytes) -> str:
    return hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


def matches(signature: Signature, secret: str, body: bytes) -> bool:
    expected = sign(secret, signature.timestamp, body)
    return any(hmac.compare_digest(expected, digest) for digest in signature.digests)


def verify(
    signature: Signature | Verdict, body: bytes, secrets: Mapping[int, str], received: float, tolerance: int
) -> tuple[Verdict, int | None]:
    """The verdict, and the id of the secret that matched. The HMAC comes first, to tell late from forged."""
    if isinstance(signature, Verdict):
        return signature, None
    for secret_id, secret in secrets.items():
        if matches(signature, secret, body):
            fresh = abs(received - int(signature.timestamp)) <= tolerance
            return Verdict.VERIFIED if fresh else Verdict.STALE, secret_id
    return Verdict.MISMATCH, None
