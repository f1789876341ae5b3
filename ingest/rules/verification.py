"""A source's whole check of a delivery. The endpoint, recovery and diagnosis all apply this one."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from secrets import token_hex
from typing import NamedTuple

from ingest.rules import addresses, redaction
from ingest.rules.providers.base import Provider
from ingest.rules.providers.isolation import ProviderFault, guarded
from ingest.rules.providers.registry import PROVIDERS
from ingest.rules.providers.request import SUBJECT, Request, parameters_of, without_tokens
from ingest.rules.signatures import TIMESTAMP, Headers, Verdict

_EVENT_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z._:-]{0,127}")
_DECOY = token_hex(24)
_ANSWERS = (Verdict.VERIFIED, Verdict.MISMATCH, Verdict.MISSING, Verdict.MALFORMED, Verdict.UNSIGNED)

log = logging.getLogger(__name__)


class Allowance(StrEnum):
    """The parts of a source's quarantine, each with a bound of its own."""

    AUTHENTIC = "authentic"  # Its proof is right, and it was refused for its time or its address.
    WELL_FORMED = "well_formed"  # Could be recovered.
    JUNK = "junk"


class Proof(NamedTuple):
    """What a provider makes of a request, whatever its time and address."""

    verdict: Verdict
    secret_id: int | None = None
    timestamp: str = ""
    event_id: str = ""  # The one that the headers claim, if it is fit to hand to the provider's support.


@dataclass(frozen=True)
class Verifier:
    source_id: int
    provider: Provider
    secrets: Mapping[int, str] = field(repr=False)  # The active ones, by id.
    tolerance: int
    networks: Sequence[addresses.Network] = ()  # Empty: every address.
    options: Mapping[str, str] = field(default_factory=dict)
    token_key: str = field(default="", repr=False)

    def admits(self, address: str | None) -> bool:
        return not self.networks or addresses.within(address, self.networks)

    def keep(self, headers: Headers, query: str = "", subject: str = "") -> dict[str, str]:
        """What is stored and verified: no credentials, and of the query only what the provider names."""
        wanted, tokens, proofs = self._names
        kept = dict(headers)
        if _is_withheld(" ".join(kept)):  # One search of them all is much quicker than one of each.
            for name in filter(_is_withheld, headers):
                if name not in wanted or name.startswith("?"):
                    del kept[name]
        if query:
            kept |= {name: value for name, value in parameters_of(query).items() if name in wanted}
        if self.provider.tokens or not tokens.isdisjoint(kept):
            kept = without_tokens(kept, tokens, proofs, self.token_key)
        return kept | {SUBJECT: subject} if subject else kept

    def request(self, headers: Headers, body: bytes) -> Request:
        return Request(headers, body, self.options, self.token_key)

    def prove(self, headers: Headers, body: bytes) -> Proof:
        try:
            return guarded(prove, self.provider, self.request(headers, body), self.secrets)
        except ProviderFault as fault:
            cause = redaction.shown_text(str(fault), redaction.spellings(self.secrets.values(), [""]))
            log.error("The provider %s could not verify a delivery. %s", self.provider.name, cause)
            return Proof(Verdict.ERROR)

    def judge(self, proof: Proof, address: str | None, received: float) -> Verdict:
        """The proof comes before the time, to tell late from forged."""
        if not self.admits(address):
            return Verdict.BLOCKED
        is_late = proof.timestamp and abs(received - int(proof.timestamp)) > self.tolerance
        return Verdict.STALE if is_late and proof.verdict == Verdict.VERIFIED else proof.verdict

    def verify(self, headers: Headers, body: bytes, address: str | None, received: float) -> tuple[Verdict, int | None]:
        """The verdict, and the id of the secret that matched."""
        proof = self.prove(headers, body)
        return self.judge(proof, address, received), proof.secret_id

    @cached_property
    def _names(self) -> tuple[set[str], set[str], set[str]]:
        """Every provider's tokens count, since one may be sent to the wrong source."""
        proofs = {name.lower() for name in self.provider.signature_headers}
        own = {name.lower() for name in self.provider.tokens}
        others = {name.lower() for other in PROVIDERS.values() if not other.isolated for name in other.tokens}
        return proofs | own, own | (others - proofs), proofs - own


def _is_withheld(name: str) -> bool:
    """Credentials are, and so is a header that could pass for a query parameter or a certificate's subject."""
    return "authorization" in name or "cookie" in name or "?" in name or ":" in name


def prove(provider: Provider, request: Request, secrets: Mapping[int, str]) -> Proof:
    event_id = provider.event_id(request.headers)
    event_id = event_id if _EVENT_ID.fullmatch(event_id) else ""
    if provider.vouched(request) is True:
        return Proof(Verdict.VERIFIED, event_id=event_id)
    verdict, secret_id = _first_match(provider, request, secrets)
    timestamp = str(provider.timestamp(request) or "") if verdict in (Verdict.VERIFIED, Verdict.MISMATCH) else ""
    if timestamp and not TIMESTAMP.fullmatch(timestamp):
        return Proof(Verdict.MALFORMED, event_id=event_id)
    return Proof(verdict, secret_id, timestamp, event_id)


def _first_match(provider: Provider, request: Request, secrets: Mapping[int, str]) -> tuple[Verdict, int | None]:
    """With no secret, a decoy tells a well-formed request from junk."""
    for secret_id, secret in (secrets or {0: provider.secret_prefix + _DECOY}).items():
        verdict = provider.verify(request, secret)
        if verdict == Verdict.VERIFIED:
            return (Verdict.VERIFIED, secret_id) if secrets else (Verdict.MISMATCH, None)
        if verdict not in _ANSWERS:
            raise TypeError(f"verify must answer one of: {', '.join(_ANSWERS)}")
    return Verdict(verdict), None


def allowance(verdict: Verdict, proof: Proof) -> Allowance:
    """No forgery can use up the room of what has a right proof. Those from outside an allow-list are junk."""
    if proof.verdict == Verdict.VERIFIED:
        return Allowance.AUTHENTIC
    return Allowance.WELL_FORMED if verdict in (Verdict.MISMATCH, Verdict.ERROR) else Allowance.JUNK
