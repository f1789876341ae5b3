"""Opens a verified body into the events that it holds."""

from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ingest.rules import content
from ingest.rules.facts import Effect, Facts
from ingest.rules.parties import aliases_of
from ingest.rules.providers.base import Provider
from ingest.rules.providers.fields import Dialect, Fields
from ingest.rules.signatures import Headers

MOST_EVENTS = 1000  # In one body.
MOST_PART_BYTES = 8 * 2**20  # Of all its parts, each of which may repeat the envelope.
_NOT_JSON = object()


@dataclass(frozen=True, slots=True)
class Message:
    """One event of a verified delivery."""

    fingerprint: str
    event_id: str | None  # The provider's.
    facts: Facts
    error: Exception | None = None
    part: bytes | None = None  # Its own JSON, unless that is the whole body.


def open_body(provider: Provider, source: str, dialect: Dialect, headers: Headers, body: bytes) -> list[Message] | None:
    """None if it is past the limits. Raises only what the provider's `split` raises."""
    payload = _parse(body)
    parts = list(provider.split(payload)) if isinstance(payload, dict) else [payload]
    if len(parts) == 1 and parts[0] is payload:
        return [_open(provider, source, dialect, headers, body, payload)]
    if len(parts) > MOST_EVENTS:
        return None
    messages, size, uses = [], 0, Counter[str | None]()
    for part in map(content.encode, parts):
        if (size := size + len(part)) > MOST_PART_BYTES:
            return None
        message = open_part(provider, source, dialect, headers, part)
        uses[event_id := message.event_id] += 1
        if event_id and uses[event_id] > 1:  # The id is the envelope's, and would make duplicates of its other parts.
            event_id = f"{event_id}/{uses[event_id]}"
        messages.append(replace(message, event_id=event_id, part=part))
    return messages


def open_part(provider: Provider, source: str, dialect: Dialect, headers: Headers, part: bytes) -> Message:
    """If the provider's code raises, the message keeps its type, and has the problem `payment` and that `error`."""
    return _open(provider, source, dialect, headers, part, _parse(part))


def _parse(body: bytes) -> Any:
    try:
        return content.parse(body)
    except ValueError:
        return _NOT_JSON


def _open(provider: Provider, source: str, dialect: Dialect, headers: Headers, body: bytes, payload: Any) -> Message:
    fingerprint, event_id, is_object = "", None, isinstance(payload, dict)
    try:
        event_id = content.storable(provider.identify(payload if is_object else {}, headers) or "") or None
        salt = [event_id] if provider.signs_ids and event_id else []
        if payload is _NOT_JSON:
            fingerprint = content.digest(source, "bytes", body, *salt)
        else:
            fingerprint = content.digest(source, "json", content.canonical(provider.content(payload)), *salt)
        facts = provider.read(payload, headers, dialect)
        if is_object and (aliases := aliases_of(facts, payload, dialect)):
            facts = replace(facts, aliases=aliases)
        return Message(fingerprint, event_id, checked(facts) if provider.isolated else facts)
    except Exception as error:
        facts = Facts(Fields(payload, dialect).text("type") if is_object else "", problem="payment")
        return Message(fingerprint or content.digest(source, "bytes", body), event_id, facts, error)


def checked(facts: Facts) -> Facts:
    """A plug-in's facts as they will be stored. Raises if they could not be, or would put wrong money in the books."""
    for amount in (facts.amount, facts.fee, facts.original_amount, facts.original_fee):
        if amount is not None and not (type(amount) is Decimal and amount.is_finite() and amount >= 0):
            raise TypeError("an amount or a fee must be a Decimal, and not negative")
    if any(time and not time.tzinfo for time in (facts.at, facts.deadline, facts.original_at)):
        raise TypeError("a time must have a zone")
    if facts.effect and not (facts.keys and facts.kind and facts.direction):
        raise ValueError("an event with an effect needs keys, a kind and a direction")
    if facts.effect in (Effect.STEP, Effect.REQUEST) and not facts.state:
        raise ValueError("a step or a request needs a state")
    if isinstance(facts.keys, str) or not all(isinstance(key, str) for key in facts.keys):
        raise TypeError("keys must be a list of texts")
    return Facts.from_json(_storable(facts.to_json()))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {content.storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return value if isinstance(value, bool) else content.storable(str(value))
