"""The values that a provider's `personal` names in a payload."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ingest.rules.providers.base import Provider


def declared_values(provider: Provider, payload: Any) -> set[str]:
    """Names are left out: support needs them, and pages show them."""
    names = tuple(f".{path.rpartition('.')[2]}." for path in provider.paths.get("names", ()))
    ends = [f".{end}." for end in provider.personal]
    return {
        text for path, text in _leaves(payload, ".") if any(end in path for end in ends) and not path.endswith(names)
    }


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path[-200:]}{key[:80]}.")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    elif type(value) in (str, int, Decimal):
        yield path, str(value)
