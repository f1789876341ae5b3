"""The class that every provider extends. docs/writing-a-provider.md describes each member."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from zoneinfo import ZoneInfo

from ingest.rules.content import storable
from ingest.rules.facts import Facts, Kind, State
from ingest.rules.providers.api import Api
from ingest.rules.providers.fields import Dialect, Fields, Paths
from ingest.rules.providers.presentation import N_, Instruction, Option, Route
from ingest.rules.providers.reasons import Reason
from ingest.rules.providers.request import Request
from ingest.rules.providers.story import Situation
from ingest.rules.signatures import Headers, Signature, Verdict, matches

# A body's own status can deny what its type says.
FAILED_WORDS = ("failed", "rejected", "declined", "denied", "refused", "error", "unsuccessful", "expired")
CANCELLED_WORDS = ("cancelled", "canceled")
TEST = "webhook.test"  # The type of any provider's test ping.


class Provider:
    name: str
    label: str
    time_zone: str
    currency: str
    installed = True  # False for the stand-in of a provider whose package is gone.
    isolated = False  # Set for a plug-in, whose code runs in a process of its own.

    # Verifying

    signature_headers: tuple[str, ...] = ()  # As its documentation prints them. "?name" is a query parameter.
    tokens: tuple[str, ...] = ()  # Named in the same way. They hold the secret itself, so only a digest is kept.
    covers: Sequence[str] | None = None  # The paths that the signature covers. None: every byte of the body.
    suffixes: tuple[str, ...] = ()  # What it may append to the source's URL.
    options: Mapping[str, Option] = {}
    secret_prefix = ""

    def verify(self, request: Request, secret: str) -> Verdict:
        """By default, an HMAC-SHA256 of `<timestamp>.<body>`, which `signature` finds."""
        if isinstance(signature := self._signature(request), Verdict):
            return signature
        return Verdict.VERIFIED if matches(signature, secret, request.body) else Verdict.MISMATCH

    def timestamp(self, request: Request) -> str:
        """The Unix time that is signed afresh at each attempt, as sent. With none, a delivery is never stale."""
        signature = self._signature(request)
        return "" if isinstance(signature, Verdict) else signature.timestamp

    def vouched(self, request: Request) -> bool:
        """Whether it is authentic with no secret, as by its client certificate."""
        return False

    def signature(self, headers: Headers) -> Signature | Verdict:
        """For the default scheme: what the headers claim, or why they cannot be checked."""
        return Verdict.MISSING

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        """A sentence on a refusal, where the provider knows more than the usual mistakes."""
        return ""

    def check_secret(self, secret: str) -> None:
        """Raises ValueError, with a sentence for the admin, if the scheme cannot use this secret."""

    def _signature(self, request: Request) -> Signature | Verdict:
        if request.signature is None:
            request.signature = self.signature(request.headers)
        return request.signature

    # Reading

    paths: Paths = {}
    types: Collection[str] = ()
    any_type = False  # It has no list of types, so none is unknown.
    scale = 0  # Decimal places in its amounts.
    major_units = False  # Its amounts may have a fraction.
    signs_ids = False  # An event's id is signed, so equal content under two ids is two events.
    reverses = False  # Whether a later ending replaces an earlier one.
    returns_by_request = False  # A return may name only the request for money, in `answers`, and not its payment.
    paid_once: tuple[Kind, ...] = (Kind.PAYOUT,)  # Kinds that should settle once under an external_id.

    def split(self, payload: dict[str, Any]) -> Sequence[dict[str, Any]]:
        """One part for each event in a body. All further reading sees one part."""
        return [payload]

    def content(self, payload: Any) -> Any:
        """What is the same in every retry."""
        return payload

    def identify(self, payload: dict[str, Any], headers: Headers) -> str:
        """The provider's id of the event, if it has one."""
        return self.event_id(headers)

    def event_id(self, headers: Headers) -> str:
        return ""

    def type_of(self, fields: Fields, headers: Headers) -> str:
        return fields.text("type") or self.header_type(headers)

    def header_type(self, headers: Headers) -> str:
        return ""

    def describe(self, event: Facts, fields: Fields) -> Facts:
        """Add to an event of a known type what it says of its payment."""
        return event

    # Asking

    api: Api | None = None  # For look-ups and sweeps.

    # Showing

    scheme = ""  # What a pass proves.
    registration: Sequence[Instruction] = (
        Instruction(N_("Register this URL with the provider, for every type of event.")),
        Instruction(N_("Add the secret that the provider signs with, below.")),
    )
    registration_note = ""
    when_silent = ""
    replays = False  # Whether its support can send an event again, given its id.
    external_id_pattern = ""  # It silently drops an external_id that does not match.
    routes: Mapping[tuple[str, ...], Route] = {}  # By the start of an event's type.
    reasons: Mapping[str, Reason] = {}
    patience: Mapping[tuple[Kind, State], timedelta] = {}  # How long a payout may stay there and not be stuck.
    advice: Mapping[str, str] = {}  # By state: what a payment's page says, in place of the usual sentence.
    longest_queue: timedelta | None = None  # After this, the answer about a queued payout is overdue.
    personal: Sequence[str] = ()  # Keys, or the dotted ends of paths, at any depth.

    # Simulating

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        """The headers and query parameters that the provider would send."""
        return {}

    def seal(self, body: bytes, secret: str, timestamp: int) -> bytes:
        """The body as the provider would send it, if its proof is inside."""
        return body

    def situations(self) -> Sequence[Situation]:
        """The histories that the simulator can make: by default, `SITUATIONS` in its package's `samples`."""
        package = import_module(type(self).__module__)
        has_samples = hasattr(package, "__path__") and find_spec(".samples", package.__name__)
        return import_module(".samples", package.__name__).SITUATIONS if has_samples else []

    # What Recibo makes of the above

    @property
    def signs_time(self) -> bool:
        """Whether a delivery of its can be stale."""
        return type(self).timestamp is not Provider.timestamp or type(self).signature is not Provider.signature

    def knows(self, type: str) -> bool:
        return type in self.types or type == TEST or (self.any_type and bool(type))

    def dialect(self, paths: Paths | None = None, scale: int | None = None, time_zone: str = "") -> Dialect:
        """The provider's way of writing, with a source's overrides."""
        paths = {"type": (), "status": (), "external_id": (), **self.paths, **(paths or {})}
        zone = ZoneInfo(time_zone or self.time_zone)
        return Dialect(paths, self.scale if scale is None else scale, zone, self.major_units)

    def read(self, payload: Any, headers: Headers, dialect: Dialect) -> Facts:
        if not isinstance(payload, dict):
            return Facts(problem="body")
        fields = Fields(payload, dialect)
        event = Facts(
            type=storable(self.type_of(fields, headers)),
            provider_status=fields.text("status"),
            external_id=fields.text("external_id"),
        )
        if not event.type:
            return replace(event, problem="type")
        if event.type == TEST or not self.knows(event.type):
            return event
        event = self.describe(event, fields)
        return replace(event, effect=None, problem=", ".join(fields.problems)) if fields.problems else event
