"""Why a delivery was refused. It tries the likely mistakes in turn, and accepts nothing.

A finding's details hold no secret and no signature.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import product
from typing import Any

from ingest.rules import content
from ingest.rules.providers.base import Provider
from ingest.rules.providers.isolation import ProviderFault, guarded
from ingest.rules.providers.registry import PROVIDERS
from ingest.rules.providers.request import Request
from ingest.rules.signatures import Headers, Signature, Verdict
from ingest.rules.verification import Verifier, prove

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
    BAD_PROOF = auto()
    TOKEN_MISSING = auto()
    PROVIDER_SAYS = auto()
    PROVIDER_FAULT = auto()
    NOT_INSTALLED = auto()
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
    if not verifier.provider.installed:
        return [Finding(Cause.NOT_INSTALLED)]
    findings = [] if verifier.admits(address) else [Finding(Cause.ADDRESS, {"address": address})]
    try:
        findings += guarded(_examine, verifier.provider, verifier, others, verifier.request(headers, body), received)
    except ProviderFault:
        findings.append(Finding(Cause.PROVIDER_FAULT))
    return findings or [Finding(Cause.RECOVERABLE)]


def _examine(
    provider: Provider, verifier: Verifier, others: Sequence[OtherSecret], request: Request, received: float
) -> list[Finding]:
    proof = prove(provider, request, verifier.secrets)
    timing = _timing(proof.timestamp, received, verifier.tolerance)
    if proof.verdict == Verdict.VERIFIED:
        return timing
    if proof.verdict == Verdict.MISMATCH and (mistakes := _mistakes(verifier, others, request)):
        return mistakes + [finding for finding in timing if finding not in mistakes]
    if proof.verdict in (Verdict.MISSING, Verdict.MALFORMED) and (other := _other_provider(provider, request)):
        return [Finding(Cause.OTHER_PROVIDER, {"other": other.label})]
    if sentence := provider.diagnose(request, proof.verdict):
        return [Finding(Cause.PROVIDER_SAYS, {"sentence": str(sentence)})]
    if proof.verdict != Verdict.MISMATCH:
        return [_format(provider, request.headers, proof.verdict)]
    # Nothing vouches for this timestamp, so it says nothing of any clock.
    units = [finding for finding in timing if finding.cause == Cause.MILLISECONDS]
    return [Finding(Cause.UNKNOWN if verifier.secrets else Cause.NO_SECRET), *units]


def _other_provider(provider: Provider, request: Request) -> Provider | None:
    """Plug-ins are not asked, so that a fault in one cannot reach another provider's pages."""
    for other in PROVIDERS.values():
        if other is not provider and not other.isolated:
            verdict = prove(other, Request(request.headers, request.body), {}).verdict
            if verdict in (Verdict.MISMATCH, Verdict.UNSIGNED):
                return other
    return None


def _format(provider: Provider, headers: Headers, verdict: Verdict) -> Finding:
    if verdict == Verdict.UNSIGNED:
        return Finding(Cause.UNSIGNED)
    # Each header is known by its last word, since the brand in its name may vary.
    absent = [
        wanted
        for wanted in provider.signature_headers
        if (verdict == Verdict.MISSING and wanted == provider.signature_headers[0] and wanted.lower() not in headers)
        or not any(name.endswith(wanted[max(wanted.rfind("-"), 0) :].lower()) for name in headers)
    ]
    if absent:
        return Finding(Cause.HEADER_MISSING, {"wanted": absent})
    if absent := [wanted for wanted in provider.tokens if wanted.lower() not in headers]:
        return Finding(Cause.TOKEN_MISSING, {"wanted": absent})
    if type(provider).verify is not Provider.verify:
        return Finding(Cause.BAD_PROOF)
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


def _timing(timestamp: str, received: float, tolerance: int) -> list[Finding]:
    if not timestamp or abs(late := received - int(timestamp)) <= tolerance:
        return []
    if len(timestamp) == MILLISECOND_DIGITS:
        return [Finding(Cause.MILLISECONDS)]
    if len(timestamp) > SECOND_DIGITS:
        return [Finding(Cause.BAD_TIMESTAMP)]
    return [Finding(Cause.CLOCK_BEHIND if late > 0 else Cause.CLOCK_AHEAD, {"seconds": round(abs(late))})]


def _mistakes(verifier: Verifier, others: Sequence[OtherSecret], request: Request) -> list[Finding]:
    """The first change of secret, timestamp or body under which it passes."""
    provider, signature = verifier.provider, request.signature

    def passes(request: Request, secret: str) -> bool:
        with suppress(Exception):  # A scheme may have no use for another provider's secret.
            return provider.verify(request, secret) == Verdict.VERIFIED
        return False

    for other in sorted(others, key=lambda other: other.source_id != verifier.source_id):
        if passes(request, other.value):
            cause = Cause.RETIRED_SECRET if other.source_id == verifier.source_id else Cause.OTHER_SOURCE
            return [Finding(cause, {"secret": other.id, "other": other.source})]
    for secret_id, secret in verifier.secrets.items():
        for causes, variant in _secrets(secret, provider.secret_prefix):
            if passes(request, variant):
                return [Finding(cause, {"secret": secret_id}) for cause in causes]
        if isinstance(signature, Signature) and len(signature.timestamp) == MILLISECOND_DIGITS:
            in_seconds = replace(signature, timestamp=signature.timestamp[:-3])
            if passes(replace(request, signature=in_seconds), secret):
                return [Finding(Cause.MILLISECONDS)]
    for cause, original in _bodies(request.body) if provider.covers is None else ():
        if any(passes(replace(request, body=original), secret) for secret in verifier.secrets.values()):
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
