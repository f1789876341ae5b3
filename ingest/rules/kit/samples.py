"""A provider's samples and the odd values to put in them."""

from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from ingest.rules import content
from ingest.rules.providers.base import Provider
from ingest.rules.providers.story import Message, Story

START = datetime(2026, 11, 3, 15, tzinfo=UTC)
ABSENT = object()
ODD_VALUES: tuple[object, ...] = (ABSENT, None, "x\0\ud800", -1, Decimal("1e30"), [None], {})
ODD_BODIES = (b"", b"\xff\0", b"null", b"1", b'"text"', b"[]", b"[{}]", b"{}", b"{", b"[" * 5000)
ODD_HEADERS = ("", " ", "=", ",", ":", "x", "é", "0", "9" * 5000, "a=b=c,d e:f:g")
Place = tuple[str | int, ...]


class History(NamedTuple):
    name: str
    troubled: bool
    messages: list[Message]


def histories(provider: Provider) -> list[History]:
    """One for each situation. They are the same in every run."""
    told = []
    for situation in provider.situations():
        name = situation.tell.__name__
        situation.tell(story := Story(Random(name), Random(f"ids of {name}"), START))
        told.append(History(name, situation.troubled, story.messages))
    return told


def places(value: Any, start: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Everything inside a payload, with the keys and indexes that lead to it."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        yield (*start, key), item
        yield from places(item, (*start, key))


def dotted(place: Place) -> str:
    return ".".join(key for key in place if isinstance(key, str))


def replaced(payload: Any, place: Place, value: Any) -> bytes:
    parent = changed = copy(payload)
    for key in place[:-1]:
        parent[key] = parent = copy(parent[key])
    if value is ABSENT:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return content.encode(changed)
