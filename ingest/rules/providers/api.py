"""A provider's API, as requests to send and answers to read. Recibo does the sending, the paging and the pacing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from enum import StrEnum, auto
from typing import Any, NamedTuple
from urllib.parse import quote

from ingest.rules.facts import Direction, Facts

Row = dict[str, Any]
Credentials = Mapping[str, str]  # `key`, or `client_id` and `client_secret`; maybe `token_url` and `certificate`.
KEY, CLIENT = ("key",), ("client_id", "client_secret")
DAY = timedelta(days=1)


class Gap(StrEnum):
    """What an API cannot list, so that a checked day says nothing of it."""

    PAYOUTS = auto()
    BANK_TRANSFERS = auto()
    INSTANT_PAYMENTS = auto()
    CREDITS = auto()
    LINKS = auto()
    BOLETOS = auto()
    CARDS = auto()
    RETURNS = auto()
    DISPUTES = auto()
    LATE_CHANGES = auto()


class Budget(NamedTuple):
    calls: int
    seconds: int


class Unclear(Exception):
    """A row has a value that the provider does not document. The argument is the field's name."""


@dataclass(frozen=True)
class Resource:
    """One kind of row. Each path is dotted, from the top of the row."""

    name: str  # Stored with each row, so it never changes.
    ids: tuple[str, ...]  # Together they tell one row from every other.
    time: str  # The time by which rows are listed.
    external_id: str = ""


@dataclass(frozen=True)
class Query:
    resource: Resource
    path: str
    params: Mapping[str, str] = field(default_factory=dict)
    paged: bool = True  # Otherwise the answer is one row.

    @classmethod
    def one(cls, resource: Resource, path: str, id: str) -> list["Query"]:
        """The query for the row at `path/id`, or none if there is no id that can stand in a path."""
        return [cls(resource, f"{path}/{quote(id, safe='')}", paged=False)] if id.strip(".") else []

    @classmethod
    def where(cls, resource: Resource, path: str, name: str, value: str) -> list["Query"]:
        """The query for the rows that have a value, or none if there is no value."""
        return [cls(resource, path, {name: value})] if value else []


class Page(NamedTuple):
    rows: Sequence[Row]
    more: bool | None = None  # None if the answer does not say. The list then ends at empty pages.
    total: int | None = None  # The rows in the whole list, if the answer says.


@dataclass(frozen=True)
class Question:
    """What is known of the payment to look up. Any of it may be empty, and a searched text is tried as each id."""

    now: datetime
    external_id: str = ""
    end_to_end_id: str = ""
    transaction_id: str = ""
    direction: str = ""


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: tzinfo

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time.min, self.zone)

    @property
    def end(self) -> datetime:
        """The first moment after it."""
        return datetime.combine(self.last + DAY, time.min, self.zone)

    @property
    def widened(self) -> "Period":
        """For an API that takes days in a zone which may not be the source's."""
        return Period(self.first - DAY, self.last + DAY, self.zone)

    @property
    def days(self) -> list[date]:
        return [self.first + DAY * place for place in range((self.last - self.first).days + 1)]

    def day_of(self, moment: datetime | None) -> date | None:
        """The moment's day, if it is one of these."""
        return moment.astimezone(self.zone).date() if moment and self.start <= moment < self.end else None


class TokenRequest(NamedTuple):
    """A POST for OAuth client credentials. The answer has `access_token`, and maybe `expires_in`."""

    url: str
    headers: Mapping[str, str]
    body: str


class Api(ABC):
    url = ""  # The documented address. It is shown as an example, and never called unless an admin enters it.
    credentials: Sequence[tuple[str, ...]] = (KEY,)  # The sets of names, of which it needs one.
    optional: Sequence[str] = ()  # Of `token_url` and `certificate`.
    budget = Budget(60, 60)
    page_size = 100
    unknown = 404  # The status for an id that it does not know.
    referenced: Sequence[Direction] = tuple(Direction)  # The payments that it can find by their external_id.
    searched_days: int | None = None  # How far back it finds one by its external_id, if there is a limit.
    lists_references = True  # If not, a listed payout is known by its end-to-end id alone.
    resources: Sequence[Resource]
    gaps: Sequence[Gap] = ()

    @abstractmethod
    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        """What authenticates a request."""

    @abstractmethod
    def find(self, question: Question) -> list[Query]:
        """The queries that could find the payment, surest first."""

    @abstractmethod
    def during(self, period: Period) -> list[Query]:
        """The lists that together hold the period's payments. They may hold others too."""

    @abstractmethod
    def paging(self, place: int, size: int) -> dict[str, int]:
        """The parameters that ask for a page. `place` counts from 0."""

    @abstractmethod
    def page(self, query: Query, answer: Row, place: int) -> Page:
        """The rows of a list's answer. If it raises, the answer is taken to have another shape."""

    @abstractmethod
    def webhook(self, resource: str, row: Row) -> Row | None:
        """The body that a webhook about this row would have had, or None if none is sent. May raise `Unclear`."""

    def row(self, query: Query, answer: Row) -> Row:
        """The row in the answer to a query that is not paged."""
        return answer

    def lists(self, facts: Facts) -> bool:
        """Whether the payment that this event tells of should be in a list, once it has settled."""
        return True

    def token_request(self, url: str, credentials: Credentials) -> TokenRequest | None:
        return None

    def using(self, credentials: Credentials) -> "Api":
        """For a provider with several APIs: the one that these credentials open."""
        return self
