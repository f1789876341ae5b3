"""What a provider gives the dashboard to show."""

from collections.abc import Callable
from dataclasses import dataclass

from ingest.rules.facts import State


def N_(text: str) -> str:
    """Marks English for the catalogs. The dashboard translates it when it shows it."""
    return text


@dataclass(frozen=True)
class Instruction:
    """One step of registering a source with its provider."""

    text: str
    code: str = ""  # To copy. `{url}` stands for the source's URL.


@dataclass(frozen=True)
class Option:
    """A setting of each source. It is stored and shown as plain text, so it is no place for a secret."""

    label: str
    help: str = ""
    check: Callable[[str], object] | None = None  # Raises ValueError, with a sentence for the admin.


@dataclass(frozen=True)
class Route:
    """The states that a payment's drawing shows before their events have come."""

    announced: tuple[State, ...] = ()  # Open states that every payment passes, with an event.
    optional: tuple[State, ...] = ()
    failure: State | None = State.FAILED
    returns: bool = False
