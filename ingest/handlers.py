"""Everything that a customer's handlers import. docs/handlers.md describes it."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from ingest.rules.handling import FORWARD, Definition, Event, Payment

__all__ = ["Event", "Payment", "PermanentError", "handler"]

Function = TypeVar("Function", bound=Callable[[Event], Any])

_registry: dict[str, tuple[Definition, Callable[[Event], Any]]] = {}


class PermanentError(Exception):
    """Raise this when trying again cannot help. The run fails at once."""


def handler(
    *patterns: str, name: str | None = None, retries: int = 5, timeout: float = 30
) -> Callable[[Function], Function]:
    """Call the function for each event whose type matches a pattern, such as "pix.charge.paid" or "pix.payout.*".

    `name`, by default the function's, is part of `idempotency_key`. `timeout` is in seconds, for each attempt.
    """
    if not patterns or not all(isinstance(one, str) and re.fullmatch(r"[^\s,]+", one) for one in patterns):
        raise TypeError('Give each event type as a string of its own: @handler("pix.charge.paid", "pix.payout.*").')
    if not isinstance(retries, int) or not 0 <= retries <= 1000:
        raise ValueError(f"retries must be a whole number from 0 to 1000, not {retries!r}.")
    if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be a number of seconds, above 0 and up to 86400, not {timeout!r}.")

    def register(function: Function) -> Function:
        called = getattr(function, "__name__", "") if name is None else name
        if not (isinstance(called, str) and 0 < len(called) <= 200 and called.isprintable()):
            raise ValueError(f"A handler's name is 1 to 200 printable characters, not {called!r}.")
        if called.startswith(FORWARD):
            raise ValueError(f"Names that begin with {FORWARD!r} are kept for destinations.")
        if called in _registry:
            raise ValueError(f"Two handlers are named {called!r}. Give one of them another name.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"The handler {called!r} yields, so calling it would run none of its code.")
        _registry[called] = (Definition(called, patterns, retries, timeout), function)
        return function

    return register
