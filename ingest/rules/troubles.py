"""What can go wrong when a provider's API is called, and how long to wait before calling again."""

from datetime import datetime, timedelta
from enum import StrEnum, auto


class Trouble(StrEnum):
    """Why a provider gave no usable answer. Only this word and a number are kept, never the provider's own text."""

    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    LIMITED = auto()
    FAILING = auto()
    STATUS = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()
    TLS = auto()
    ADDRESS = auto()
    NOT_JSON = auto()
    SHAPE = auto()
    TOO_LARGE = auto()
    REPEATED = auto()
    EMPTY_PAGE = auto()
    SHIFTING = auto()
    ENDLESS = auto()
    BUDGET = auto()
    FAULT = auto()
    STOPPED = auto()


# How often a call is tried in all, where it may well work the next time.
TRIES = {Trouble.LIMITED: 5, Trouble.FAILING: 4, Trouble.UNREACHABLE: 3, Trouble.TIMEOUT: 2}


class Failure(Exception):
    """`number` is the HTTP status or the limit that was passed. `wait` is the seconds that Retry-After asks for."""

    def __init__(self, trouble: Trouble, number: int | None = None, wait: float = 0) -> None:
        super().__init__(trouble)
        self.trouble, self.number, self.wait = trouble, number, wait


class Held(Exception):
    """No call was made, because of the budget or an earlier Retry-After."""

    def __init__(self, trouble: Trouble, until: datetime) -> None:
        super().__init__(trouble)
        self.trouble, self.until = trouble, until


def of_status(status: int) -> Trouble:
    known = {401: Trouble.UNAUTHORIZED, 403: Trouble.FORBIDDEN, 429: Trouble.LIMITED}
    return known.get(status, Trouble.FAILING if status >= 500 else Trouble.STATUS)


def doubled(first: timedelta, times: int, longest: timedelta) -> timedelta:
    """The pause after something has happened `times` times."""
    return min(first * 2 ** min(times - 1, 20), longest)
