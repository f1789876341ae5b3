"""A request to the stand-in for a provider's API. Its pages are where a list is made to misbehave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum, auto
from random import Random
from typing import Any

from ingest.rules.providers.api import Row

Reply = tuple[int, Any]  # The status and the JSON.
Book = dict[str, Row]  # A stand-in's rows, under keys of its own choice.


class Misbehaviour(StrEnum):
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    LIMITED = auto()
    LIMITED_WITH_RETRY_AFTER = auto()
    FAILING = auto()
    HANG = auto()
    DRIP = auto()
    HTML = auto()
    REDIRECT = auto()
    TOO_LARGE = auto()
    EXPIRED_TOKEN = auto()
    EMPTY_PAGE = auto()
    REPEATED_PAGE = auto()
    SHIFTING = auto()
    ENDLESS = auto()


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]  # By name in lower case.
    body: str
    token: str  # The one that the stand-in gives out and accepts at present.
    misbehaviour: Misbehaviour | None
    dice: Random

    def page(self, rows: Sequence[Row], start: int, size: int, id: str) -> tuple[list[Row], int]:
        """A page of the rows, and how many the list says that it has. `id` is the key of a row's id."""
        match self.misbehaviour:
            case Misbehaviour.EMPTY_PAGE if 0 < start <= size:
                return [], len(rows)
            case Misbehaviour.REPEATED_PAGE:
                start = 0
            case Misbehaviour.SHIFTING:
                rows = self.dice.sample(rows, len(rows))
            case Misbehaviour.ENDLESS if rows:
                made = [rows[0] | {id: f"{rows[0][id]}-{place}"} for place in range(len(rows), start + size)[-size:]]
                return [*rows[start : start + size], *made], start + 2 * size
        return list(rows[start : start + size]), len(rows)

    def between(self, time: str, since: str, until: str) -> bool:
        """Whether a time is within those of two parameters, which may be absent. A bare day takes its whole length."""
        first, last = self.query.get(since, "2000-01-01"), self.query.get(until, "2999-12-31")
        if len(last) == len("2999-12-31"):
            return first <= time[: len(last)] <= last
        return _moment(first) <= _moment(time) <= _moment(last)


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
