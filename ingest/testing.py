"""For the tests of a customer's handlers and providers. It needs no database and no settings.

docs/handlers.md and docs/writing-a-provider.md describe it.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from ingest.providers import PROVIDERS, Provider
from ingest.rules import content
from ingest.rules.kit import checks
from ingest.rules.kit.samples import histories
from ingest.rules.playing import Played, Player

__all__ = ["Played", "check_provider", "play", "samples"]

Body = bytes | Mapping[str, Any]


def play(provider_name: str, bodies: Iterable[Body], source: str = "test") -> Played:
    """Read the bodies one at a time, as verified deliveries to a source of this name."""
    player = Player(source, _named(provider_name))
    for body in bodies:
        player.read(body if isinstance(body, bytes) else content.encode(dict(body)), {}, datetime.now(UTC))
    return player.played


def samples(provider_name: str) -> dict[str, list[dict[str, Any]]]:
    """Made-up histories by name, each a list of bodies to `play`. They are the same in every run."""
    return {one.name: [message.body for message in one.messages] for one in histories(_named(provider_name))}


def check_provider(provider: str | Provider | type[Provider], secret: str = "") -> None:
    """Try a provider on its own samples. Raises AssertionError, naming each check that it fails.

    Give `secret` if its prefix and 48 hexadecimal digits would not be one.
    """
    __tracebackhide__ = True
    instance = _named(provider) if isinstance(provider, str) else provider() if isinstance(provider, type) else provider
    if faults := checks.faults(instance, secret):
        raise AssertionError("\n".join([f"{type(instance).__name__} fails these checks:", *faults]))


def _named(name: str) -> Provider:
    if name not in PROVIDERS:
        left_out = "".join(f" {origin} was left out: {why}." for origin, why in PROVIDERS.failures.items())
        raise ValueError(f"There is no provider named {name!r}. Use one of: {', '.join(PROVIDERS)}.{left_out}")
    return PROVIDERS[name]
