"""Reads a payload's fields by name, through a provider's paths and a source's overrides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ingest.rules import money
from ingest.rules.content import storable

Paths = Mapping[str, Sequence[str]]  # For each field, dotted paths from the top of the body. The first found wins.
MOST_PEOPLE = 20


@dataclass(frozen=True)
class Dialect:
    """How one source's bodies are read."""

    paths: Paths
    scale: int
    zone: tzinfo  # Of a time that states none.


@dataclass
class Fields:
    payload: dict[str, Any]
    dialect: Dialect
    problems: list[str] = field(default_factory=list)

    def raw(self, name: str) -> Any:
        for path in self.dialect.paths[name]:
            value: Any = self.payload
            for key in _keys(path):
                if (value := value.get(key) if type(value) is dict else None) is None:
                    break
            if value is not None and value != "":
                return value
        return None

    def text(self, name: str) -> str:
        return _text(self.raw(name))

    def texts(self, name: str) -> list[str]:
        """The values at all of the field's paths, which may lead through lists."""
        found = (_text(value) for path in self.dialect.paths[name] for value in _walk(self.payload, _keys(path)))
        return [text for text in dict.fromkeys(found) if text][:MOST_PEOPLE]

    def ids(self, *names: str) -> dict[str, str]:
        return {name: text for name in names if (text := self.text(name))}

    def money(self, *names: str, required: bool = False) -> Decimal | None:
        """The first of these fields that is present. One that is no amount is a problem."""
        for name in names:
            if (value := self.raw(name)) is not None:
                if (units := money.whole(value)) is None:
                    self.problems.append(name)
                    return None
                return money.major(units, self.dialect.scale)
        if required:
            self.problems.append(names[-1])
        return None

    def time(self, name: str) -> datetime | None:
        if not isinstance(value := self.raw(name), str):
            return None
        try:
            time = datetime.fromisoformat(value)
        except ValueError:
            return None
        if not 2000 <= time.year < 3000:  # A placeholder, such as 0001-01-01.
            return None
        return (time if time.tzinfo else time.replace(tzinfo=self.dialect.zone)).astimezone(UTC)


@lru_cache(maxsize=2048)
def _keys(path: str) -> tuple[str, ...]:
    return tuple(path.split("."))


def _text(value: Any) -> str:
    return storable(str(value).strip()) if type(value) in (str, int, Decimal) else ""


def _walk(value: Any, keys: tuple[str, ...]) -> Iterator[Any]:
    if type(value) is list:
        for item in value:
            yield from _walk(item, keys)
    elif not keys:
        yield value
    elif type(value) is dict and keys[0] in value:
        yield from _walk(value[keys[0]], keys[1:])
