"""Why a delivery was refused. It tries the likely mistakes in turn, and accepts nothing.

A finding's details hold no secret and no signature.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import product
from typing import Any

from ingest.providers import PROVIDERS
from ingest.rules import content
from ingest.rules.signatures import Headers, Signature, Verdict, matches
from ingest.rules.verification import Verifier

SECOND_DIGITS = 11  # At most, for three thousand years.
MILLISECOND_DIGITS = 13
FLAT: list[dict[str, Any]] = [{"separators": (",", ":")}, {"separators": (", ", ": ")}]
INDENTED: list[dict[str, Any]] = [{"indent": 2}, {"indent": 4}, {"indent": "\t"}]
INDENTING_WORK = 2**21  # Bytes times brackets. Indenting more than this would hold up the page.
STRAY = " \t\r\n\xa0\u200b\ufeff\"'"


class Cause(StrEnum):
    RECOVERABLE = auto()
    ADDRESS = auto()
    NO_SECRET = auto()
    RETIRED_SECRET = auto()
    OTHER_SOURCE = auto()
    SECRET_WHITESPACE = auto()
    PROVIDER_WHITESPACE = auto()
    PREFIX_MISSING = auto()
    PREFIX_UNUSED = auto()
    FINAL_NEWLINE = auto()
    LINE_ENDS = auto()
    RESERIALISED = auto()
    MILLISECONDS = auto()
    CLOCK_BEHIND = auto()
    CLOCK_AHEAD = auto()
    HEADER_MISSING = auto()
    OTHER_PROVIDER = auto()
    UNSIGNED = auto()
    BAD_TIMESTAMP = auto()
    BAD_SIGNATURE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Finding:
    cause: Cause
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class OtherSecret:
    """A retired secret of this source, or any secret of another."""

    id: int
    source_id: int
    source: str
    value: str = field(repr=False)


def diagnose(
    verifier: Verifier,
    others: Sequence[OtherSecret],
    headers: Headers,
    body: bytes,
    address: str | None,
    received: float,
) -> list[Finding]:
    """Everything that stands between this delivery and `verified` today. There is always at least one finding."""
    findings = [] if verifier.admits(address) else [Finding(Cause.ADDRESS, {"address": address})]
    signature = verifier.provider.signature(headers)
    if isinstance(signature, Verdict):
        return [*findings, _format(verifier, headers, signature)]
    timing = _timing(signature, received, verifier.tolerance)
    if any(matches(signature, secret, body) for secret in verifier.secrets.values()):
        return findings + timing or [Finding(Cause.RECOVERABLE)]
    if mistakes := _mistakes(verifier, others, signature, body):
        return findings + mistakes + [finding for finding in timing if finding not in mistakes]
    # Nothing vouches for this timestamp, so it says nothing of any clock.
    units = [finding for finding in timing if finding.cause == Cause.MILLISECONDS]
    return [*findings, Finding(Cause.UNKNOWN if verifier.secrets else Cause.NO_SECRET), *units]


def _format(verifier: Verifier, headers: Headers, verdict: Verdict) -> Finding:
    provider = verifier.provider
    if verdict == Verdict.UNSIGNED:
        return Finding(Cause.UNSIGNED)
    for other in PROVIDERS.values():
        claimed = other.signature(headers)
        if other is not provider and (isinstance(claimed, Signature) or claimed == Verdict.UNSIGNED):
            return Finding(Cause.OTHER_PROVIDER, {"other": other.label})
    # Each header is known by its last word, since the brand in its name may vary.
    absent = [
        wanted
        for wanted in provider.signature_headers
        if (verdict == Verdict.MISSING and wanted == provider.signature_headers[0])
        or not any(name.endswith(wanted[wanted.rfind("-") :].lower()) for name in headers)
    ]
    if absent:
        return Finding(Cause.HEADER_MISSING, {"wanted": absent})
    has_digest = any(
        name.endswith("signature") and re.search(r"=[0-9a-fA-F]{64}\s*(,|$)", value) for name, value in headers.items()
    )
    has_timestamp = any(
        re.fullmatch(r"\s*[0-9]{1,20}\s*", value)
        if name.endswith("timestamp")
        else name.endswith("signature") and re.search(r"(^|,)\s*t=[0-9]{1,20}\s*(,|$)", value)
        for name, value in headers.items()
    )
    return Finding(Cause.BAD_TIMESTAMP if has_digest and not has_timestamp else Cause.BAD_SIGNATURE)


def _timing(signature: Signature, received: float, tolerance: int) -> list[Finding]:
    late = received - int(signature.timestamp)
    if abs(late) <= tolerance:
        return []
    if len(signature.timestamp) == MILLISECOND_DIGITS:
        return [Finding(Cause.MILLISECONDS)]
    if len(signature.timestamp) > SECOND_DIGITS:
        return [Finding(Cause.BAD_TIMESTAMP)]
    return [Finding(Cause.CLOCK_BEHIND if late > 0 else Cause.CLOCK_AHEAD, {"seconds": round(abs(late))})]


def _mistakes(verifier: Verifier, others: Sequence[OtherSecret], signature: Signature, body: bytes) -> list[Finding]:
    """The first change of secret, timestamp or body under which the HMAC matches."""
    for other in sorted(others, key=lambda other: other.source_id != verifier.source_id):
        if matches(signature, other.value, body):
            cause = Cause.RETIRED_SECRET if other.source_id == verifier.source_id else Cause.OTHER_SOURCE
            return [Finding(cause, {"secret": other.id, "other": other.source})]
    for secret_id, secret in verifier.secrets.items():
        for causes, variant in _secrets(secret, verifier.provider.secret_prefix):
            if matches(signature, variant, body):
                return [Finding(cause, {"secret": secret_id}) for cause in causes]
        in_seconds = replace(signature, timestamp=signature.timestamp[:-3])
        if len(signature.timestamp) == MILLISECOND_DIGITS and matches(in_seconds, secret, body):
            return [Finding(Cause.MILLISECONDS)]
    for cause, original in _bodies(body):
        if any(matches(signature, secret, original) for secret in verifier.secrets.values()):
            return [Finding(cause)]
    return []


def _secrets(secret: str, prefix: str) -> Iterator[tuple[list[Cause], str]]:
    """What the provider may hold, where we hold `secret`."""
    trimmed = dict.fromkeys([secret, secret.strip(), secret.strip(STRAY), "".join(secret.strip(STRAY).split())])
    for clean in trimmed:
        causes = [] if clean == secret else [Cause.SECRET_WHITESPACE]
        if causes:
            yield causes, clean
        if prefix and clean.startswith(prefix):
            yield [*causes, Cause.PREFIX_UNUSED], clean.removeprefix(prefix)
        elif prefix:
            yield [*causes, Cause.PREFIX_MISSING], prefix + clean
    for stray in ("\n", "\r\n", " "):
        yield [Cause.PROVIDER_WHITESPACE], secret + stray


def _bodies(body: bytes) -> Iterator[tuple[Cause, bytes]]:
    """What the provider may have signed, where we received `body`."""
    bare = body.rstrip(b"\r\n")
    for original in (bare, body.removesuffix(b"\n"), body + b"\n", body + b"\r\n"):
        yield Cause.FINAL_NEWLINE, original
    unix = body.replace(b"\r\n", b"\n")
    for lines in (unix, unix.replace(b"\n", b"\r\n"), unix.replace(b"\n", b"")):
        yield Cause.LINE_ENDS, lines
        yield Cause.LINE_ENDS, lines.rstrip(b"\r\n")
    for text in _layouts(body):
        for spelling in (text, text + "\n", text.replace("/", "\\/")):
            yield Cause.RESERIALISED, spelling.encode(errors="replace")


def _layouts(body: bytes) -> Iterator[str]:
    """The same JSON as common libraries write it."""
    if content.payload(body) is None:
        return
    # A number travels as a marked string, so that it comes out as it was spelt.
    value = json.loads(body, parse_float="\0{}".format, parse_int="\0{}".format)
    simple = len(body) * (body.count(b"{") + body.count(b"[")) <= INDENTING_WORK
    for layout, ensure_ascii, sort_keys in product(FLAT + INDENTED if simple else FLAT, (False, True), (False, True)):
        text = json.dumps(value, ensure_ascii=ensure_ascii, sort_keys=sort_keys, **layout)
        yield re.sub(r'"\\u0000([-+.0-9eE]+)"', r"\1", text)
