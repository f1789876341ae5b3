"""Bodies to payments through the rules alone."""

from datetime import UTC, datetime, timedelta

from ingest.providers import PROVIDERS
from ingest.rules.facts import Entry
from ingest.rules.keys import movement_key
from ingest.rules.lifecycle import fold

NOON = datetime(2026, 11, 3, 12, tzinfo=UTC)


def provider_of(body):
    return PROVIDERS["mono" if "event" in body else "minhakonta"]


def read(body, headers=None):
    provider = provider_of(body)
    return provider.read(body, headers or {}, provider.dialect())


def entries(*bodies):
    """One a minute from noon, each with the movement key that it would get: "k" and its number, or a twin's."""
    made = []
    for number, body in enumerate(bodies, 1):
        entry = Entry(number, read(body), NOON + timedelta(minutes=number))
        entry.movement_key = movement_key(entry, made, provider_of(body).reverses, lambda *_, key=f"k{number}": key)
        made.append(entry)
    return made


def folded(*bodies, recorded=None):
    made = entries(*bodies)
    recorded = recorded and recorded.having_seen(made[: recorded.last_event_id])
    return fold(made, provider_of(bodies[0]).reverses, recorded=recorded)
