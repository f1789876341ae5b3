"""Everything that a customer's handlers import. docs/handlers.md describes it."""

import inspect
import re
from collections.abc import Callable
from fnmatch import filter as matching
from typing import Any, TypeVar

from ingest.rules.changes import ChangeType
from ingest.rules.handling import FORWARD, Change, Definition, Event, Payment, Subject

__all__ = ["Change", "Event", "Payment", "PermanentError", "handler", "on_change"]

Function = TypeVar("Function", bound=Callable[[Event], Any])
ChangeFunction = TypeVar("ChangeFunction", bound=Callable[[Change], Any])

_registry: dict[str, tuple[Definition, Callable[[Any], Any]]] = {}


class PermanentError(Exception):
    """Raise this when trying again cannot help. The run fails at once."""


def on_change(
    *patterns: str, name: str | None = None, retries: int = 5, timeout: float = 30
) -> Callable[[ChangeFunction], ChangeFunction]:
    """Call the function for each change whose type matches a pattern, such as "payment.settled" or "payment.*".

    A payment's changes come strictly in order. The other arguments are those of `handler`.
    """
    _check(patterns, retries, timeout, example='@on_change("payment.settled", "payment.returned")')
    if unknown := [pattern for pattern in patterns if not matching(ChangeType, pattern)]:
        raise ValueError(f"No change has the type {unknown[0]!r}. The types are {', '.join(ChangeType)}.")
    return _registering(name, patterns, retries, timeout, Subject.CHANGES, True)


def handler(
    *patterns: str, name: str | None = None, retries: int = 5, timeout: float = 30, ordered: bool = False
) -> Callable[[Function], Function]:
    """Call the function for each event whose type matches a pattern, such as "charge.paid" or "payout.*".

    `name`, by default the function's, is part of `idempotency_key`. `timeout` is in seconds, for each attempt.
    With `ordered`, a run that is retrying holds the later runs of its payment.
    """
    _check(patterns, retries, timeout, example='@handler("charge.paid", "payout.*")')
    return _registering(name, patterns, retries, timeout, Subject.EVENTS, bool(ordered))


def _check(patterns: tuple[str, ...], retries: int, timeout: float, example: str) -> None:
    if not patterns or not all(isinstance(one, str) and re.fullmatch(r"[^\s,]+", one) for one in patterns):
        raise TypeError(f"Give each type as a string of its own: {example}.")
    if not isinstance(retries, int) or not 0 <= retries <= 1000:
        raise ValueError(f"retries must be a whole number from 0 to 1000, not {retries!r}.")
    if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be a number of seconds, above 0 and up to 86400, not {timeout!r}.")


def _registering(name: str | None, *terms: Any) -> Callable[[Any], Any]:
    """The decorator. `terms` are the fields of a Definition after its name."""

    def register(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        called = getattr(function, "__name__", "") if name is None else name
        if not (isinstance(called, str) and 0 < len(called) <= 200 and called.isprintable()):
            raise ValueError(f"A handler's name is 1 to 200 printable characters, not {called!r}.")
        if called.startswith(FORWARD):
            raise ValueError(f"Names that begin with {FORWARD!r} are kept for destinations.")
        if called in _registry:
            raise ValueError(f"Two handlers are named {called!r}. Give one of them another name.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"The handler {called!r} yields, so calling it would run none of its code.")
        _registry[called] = (Definition(called, *terms), function)
        return function

    return register
