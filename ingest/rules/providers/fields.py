"""Reads a payload's fields by name, through a provider's paths and a source's overrides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

from ingest.rules import money
from ingest.rules.content import storable

Paths = Mapping[str, Sequence[str]]  # For each field, dotted paths from the top of the body. The first found wins.
MOST_PEOPLE = 20
FIRST_SECOND, LAST_SECOND = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (2000, 3000))


@dataclass(frozen=True)
class Dialect:
    """How one source's bodies are read."""

    paths: Paths
    scale: int
    zone: tzinfo  # Of a time that states none.
    major_units: bool = False

    @cached_property
    def keys(self) -> dict[str, list[tuple[str, list[str]]]]:
        """Each path as its first key and the rest. Most paths end at the first, which the body lacks."""
        split = {name: [path.split(".") for path in paths] for name, paths in self.paths.items()}
        return {name: [(first, rest) for first, *rest in paths] for name, paths in split.items()}


@dataclass
class Fields:
    payload: dict[str, Any]
    dialect: Dialect
    problems: list[str] = field(default_factory=list)

    def raw(self, name: str) -> Any:
        for first, rest in self.dialect.keys[name]:
            if first in self.payload:
                value = self.payload[first]
                for key in rest:
                    value = value.get(key) if type(value) is dict else None
                if value is not None and value != "":
                    return value
        return None

    def text(self, name: str) -> str:
        return _text(self.raw(name))

    def texts(self, name: str) -> list[str]:
        """The values at all of the field's paths, which may lead through lists."""
        starts = [(self.payload[first], rest) for first, rest in self.dialect.keys[name] if first in self.payload]
        found = [_text(value) for start, rest in starts for value in _walk(start, rest)]
        return [text for text in dict.fromkeys(found) if text][:MOST_PEOPLE]

    def ids(self, *names: str) -> dict[str, str]:
        return {name: text for name in names if (text := self.text(name))}

    def money(self, *names: str, required: bool = False) -> Decimal | None:
        """The first of these fields that is present. One that is no amount is a problem."""
        for name in names:
            if (value := self.raw(name)) is not None:
                units = money.fractional(value, self.dialect.scale) if self.dialect.major_units else money.whole(value)
                if units is None:
                    self.problems.append(name)
                    return None
                return money.major(units, self.dialect.scale)
        if required:
            self.problems.append(names[-1])
        return None

    def time(self, name: str, unix: bool = False) -> datetime | None:
        """From ISO 8601, or with `unix` from seconds or milliseconds since 1970."""
        if unix and (number := money.whole(self.raw(name))) is not None:
            seconds = number / 1000 if number >= LAST_SECOND else number
            return datetime.fromtimestamp(seconds, UTC) if FIRST_SECOND <= seconds < LAST_SECOND else None
        if not isinstance(value := self.raw(name), str):
            return None
        try:
            time = datetime.fromisoformat(value)
        except ValueError:
            return None
        if not 2000 <= time.year < 3000:  # A placeholder, such as 0001-01-01.
            return None
        return (time if time.tzinfo else time.replace(tzinfo=self.dialect.zone)).astimezone(UTC)


def _text(value: Any) -> str:
    return storable(str(value).strip()) if type(value) in (str, int, Decimal) else ""


def _walk(value: Any, keys: list[str]) -> Iterator[Any]:
    if type(value) is list:
        for item in value:
            yield from _walk(item, keys)
    elif not keys:
        yield value
    elif type(value) is dict and keys[0] in value:
        yield from _walk(value[keys[0]], keys[1:])
