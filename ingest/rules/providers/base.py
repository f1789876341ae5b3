from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from ingest.rules.content import storable
from ingest.rules.facts import Facts, Kind
from ingest.rules.providers.fields import Dialect, Fields, Paths
from ingest.rules.signatures import Headers, Signature, Verdict

# A body's own status can deny what its type says.
FAILED_WORDS = ("failed", "rejected", "declined", "denied", "refused", "error", "unsuccessful", "expired")
CANCELLED_WORDS = ("cancelled", "canceled")


class Provider(ABC):
    name: str
    label: str
    time_zone: str
    currency: str
    scale: int  # Decimal places in its amounts.
    paths: Paths  # At least "type", "status" and "external_id".
    types: Collection[str]
    signature_headers: tuple[str, ...]  # As its documentation prints them.
    secret_prefix = ""
    external_id_pattern = ""  # It silently drops an external_id that does not match.
    replays = False  # Whether its support can send an event again, given its id.
    reverses = False  # Whether a later ending replaces an earlier one.
    paid_once: tuple[Kind, ...] = (Kind.PAYOUT,)  # Kinds that should settle once under an external_id.

    @abstractmethod
    def signature(self, headers: Headers) -> Signature | Verdict:
        """What the headers claim, or why they cannot be checked."""

    @abstractmethod
    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        """The headers that the provider would send."""

    @abstractmethod
    def describe(self, event: Facts, fields: Fields) -> Facts:
        """Add to an event of a known type what it says of its payment."""

    def event_id(self, headers: Headers) -> str:
        return ""

    def header_type(self, headers: Headers) -> str:
        return ""

    def content(self, payload: Any) -> Any:
        """The part of a body that is the same in every retry."""
        return payload

    def dialect(self, paths: Paths | None = None, scale: int | None = None, time_zone: str = "") -> Dialect:
        """The provider's way of writing, with a source's overrides."""
        zone = ZoneInfo(time_zone or self.time_zone)
        return Dialect({**self.paths, **(paths or {})}, self.scale if scale is None else scale, zone)

    def read(self, payload: Any, headers: Mapping[str, str], dialect: Dialect) -> Facts:
        if not isinstance(payload, dict):
            return Facts(problem="body")
        fields = Fields(payload, dialect)
        event = Facts(
            type=fields.text("type") or storable(self.header_type(headers)),
            provider_status=fields.text("status"),
            external_id=fields.text("external_id"),
        )
        if not event.type:
            return replace(event, problem="type")
        if event.type not in self.types:
            return event
        event = self.describe(event, fields)
        return replace(event, effect=None, problem=", ".join(fields.problems)) if fields.problems else event
