"""A source's whole check of a delivery. The endpoint, recovery and diagnosis all apply this one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ingest.rules import addresses
from ingest.rules.providers.base import Provider
from ingest.rules.signatures import Headers, Verdict, verify

_EVENT_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z._:-]{0,127}")


class Allowance(StrEnum):
    """The two parts of a source's quarantine, each with a bound of its own."""

    WELL_FORMED = "well_formed"  # Could be recovered.
    JUNK = "junk"


@dataclass(frozen=True, slots=True)
class Verifier:
    source_id: int
    provider: Provider
    secrets: Mapping[int, str] = field(repr=False)  # The active ones, by id.
    tolerance: int
    networks: Sequence[addresses.Network] = ()  # Empty: every address.

    def admits(self, address: str | None) -> bool:
        return not self.networks or addresses.within(address, self.networks)

    def verify(self, headers: Headers, body: bytes, address: str | None, received: float) -> tuple[Verdict, int | None]:
        """The verdict, and the id of the secret that matched."""
        verdict, secret_id = verify(self.provider.signature(headers), body, self.secrets, received, self.tolerance)
        return verdict if self.admits(address) else Verdict.BLOCKED, secret_id

    def event_id(self, headers: Headers) -> str:
        """The id that the headers claim, if it is fit to hand to the provider's support."""
        claimed = self.provider.event_id(headers)
        return claimed if _EVENT_ID.fullmatch(claimed) else ""


def allowance(verdict: Verdict, secret_id: int | None) -> Allowance:
    """Forgeries from outside an allow-list are junk, so they cannot use up the room of genuine deliveries."""
    return Allowance.WELL_FORMED if verdict == Verdict.MISMATCH or secret_id else Allowance.JUNK


def kept_headers(raw: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """A request's headers by name in lower case, with repeated ones joined and no credentials."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name = raw_name.decode("latin-1").lower().replace("\0", "\ufffd")
        if "authorization" not in name and "cookie" not in name:
            value = raw_value.decode("latin-1").replace("\0", "\ufffd")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers
