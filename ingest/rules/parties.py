"""Who paid whom. An event's facts list names and documents, and only the keys in its body say whose they are."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC
from enum import StrEnum
from functools import lru_cache
from typing import Any

from ingest.rules.facts import Direction, Facts
from ingest.rules.providers.fields import Dialect, Fields
from ingest.rules.terms import document_term, name_terms


class Side(StrEnum):
    PAYER = "payer"
    RECIPIENT = "recipient"


COUNTERPARTY: dict[str, Side] = {Direction.IN: Side.PAYER, Direction.OUT: Side.RECIPIENT}
_KEYS = {
    Side.PAYER: re.compile("payer|debtor|sender|pagador", re.IGNORECASE),
    Side.RECIPIENT: re.compile("recipient|payee|creditor|receiver|beneficiar|recebedor", re.IGNORECASE),
}


@dataclass
class Party:
    names: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.names or self.documents)

    def is_same(self, other: "Party") -> bool | None:
        """None where the two cannot be compared. Different names prove nothing: one may be shortened."""
        if self.documents and other.documents:
            return not {*map(document_term, self.documents)}.isdisjoint(map(document_term, other.documents))
        names = [name_terms(name) for name in self.names]
        return any(name_terms(name) in names for name in other.names) or None


def parties_of(events: Iterable[tuple[Facts, Any]], dialect: Dialect, direction: str) -> dict[Side, Party]:
    """From facts and their payloads. A value whose key names no side is the counterparty's."""
    parties = {side: Party() for side in Side}
    for facts, payload in events:
        for name in ("names", "documents"):
            paths = values_by_path(payload, dialect, name)
            sides = {
                value: side for path in paths for side in Side if _KEYS[side].search(path) for value in paths[path]
            }
            for value in getattr(facts, name):
                known = getattr(parties[sides.get(value, COUNTERPARTY[direction])], name)
                if value and value not in known:
                    known.append(value)
    return parties


def aliases_of(facts: Facts, payload: dict[str, Any], dialect: Dialect) -> list[str]:
    """The counterparty's keys, if it has no document to be found by. Every event passes here, and most have one."""
    if "keys" not in dialect.paths or len(facts.documents) > 1 or not facts.direction:
        return []
    if facts.documents:
        ours = _own_documents(tuple(dialect.paths.get("documents", ())), facts.direction)
        if Fields(payload, ours).raw("documents") is None:
            return []
    return Fields(payload, dialect).texts("keys")


@lru_cache(maxsize=64)
def _own_documents(paths: tuple[str, ...], direction: str) -> Dialect:
    [side] = set(Side) - {COUNTERPARTY[direction]}
    return Dialect({"documents": [path for path in paths if _KEYS[side].search(path)]}, 0, UTC)


def values_by_path(payload: Any, dialect: Dialect, name: str) -> dict[str, list[str]]:
    """What the payload holds at each of a field's paths."""
    paths = dialect.paths.get(name, ())
    fields = Fields(payload or {}, replace(dialect, paths={path: [path] for path in paths}))
    return {path: fields.texts(path) for path in paths}
