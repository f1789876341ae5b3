"""Finds the providers: those that come with Recibo, then those of installed packages."""

import logging
import re
from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules
from typing import Any

from ingest.rules.facts import Kind, State
from ingest.rules.money import FINEST_SCALE
from ingest.rules.providers.base import Provider
from ingest.rules.providers.presentation import Instruction, Option, Route
from ingest.rules.providers.reasons import Reason
from ingest.rules.providers.story import Situation

GROUP = "recibo.providers"
FOLDERS = ("ingest.providers", "ingest.rules.providers")  # 0.1.0 took a module that was put in the second.
NAME = re.compile("[A-Za-z0-9_-]{1,32}")

log = logging.getLogger(__name__)


class Registry(UserDict[str, Provider]):
    """By name. It is filled at its first use, since every provider imports the module that offers it."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}  # Why each one that could not be loaded was left out.

    @cached_property
    def data(self) -> dict[str, Provider]:  # type: ignore[override]
        found: dict[str, Provider] = {}
        for origin, load, built_in in _candidates():
            try:
                if (loaded := load()) is not None:
                    provider = checked(loaded() if isinstance(loaded, type) else loaded)
                    if provider.name in found:
                        raise ValueError(f"the name {provider.name} is taken")
                    provider.isolated = not built_in
                    found[provider.name] = provider
            except (Exception, SystemExit) as error:
                self.failures[origin] = f"{type(error).__name__}: {error}"
                log.error("The provider %s is left out. %s", origin, self.failures[origin])
        return found


class Absent(Provider):
    """Stands in for a provider that is not installed, so that its sources' pages still open."""

    installed = False
    time_zone = "UTC"
    currency = ""
    registration = ()

    def __init__(self, name: str) -> None:
        self.name = self.label = name


PROVIDERS = Registry()


def provider_named(name: str) -> Provider:
    return PROVIDERS.data.get(name) or Absent(name)


def documented_types() -> list[str]:
    return list(dict.fromkeys(type for provider in PROVIDERS.values() for type in provider.types))


def situations(name: str) -> Sequence[Situation]:
    return provider_named(name).situations()


def _candidates() -> Iterator[tuple[str, Callable[[], Any], bool]]:
    """Where each is, how to load it, and whether it is built in. The first to take a name keeps it."""
    modules = [one for folder in FOLDERS for one in iter_modules(import_module(folder).__path__, f"{folder}.")]
    for module in sorted(modules, key=lambda module: not module.ispkg):
        yield module.name, partial(_defined_in, module.name), module.ispkg
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.value):
        yield entry.value, entry.load, False


def _defined_in(module: str) -> Any:
    return getattr(import_module(module), "provider", None)


def checked(provider: Any) -> Provider:
    """Pages and the endpoint read every provider's attributes, so a wrong one would break them for all."""
    if not isinstance(provider, Provider):
        raise TypeError("it is not a Provider")
    if not NAME.fullmatch(provider.name):
        raise ValueError("a name has up to 32 letters without accents, digits, - and _")
    for name in ("label", "currency", "secret_prefix", "scheme", "registration_note", "when_silent"):
        if not isinstance(getattr(provider, name), str):
            raise TypeError(f"{name} must be a text")
    lists = {name: getattr(provider, name) for name in ("signature_headers", "tokens", "suffixes", "types", "personal")}
    lists["the keys of reasons"] = provider.reasons
    for name, texts in {**lists, **provider.dialect().paths}.items():
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise TypeError(f"{name} must be a list of texts")
    kinds: dict[type, Iterable[object]] = {
        Reason: provider.reasons.values(),
        Route: provider.routes.values(),
        Option: provider.options.values(),
        Instruction: provider.registration,
    }
    for kind, values in kinds.items():
        if not all(isinstance(value, kind) for value in values):
            raise TypeError(f"something stands in place of a {kind.__name__}")
    if provider.scale not in range(FINEST_SCALE + 1):
        raise ValueError(f"scale must be from 0 to {FINEST_SCALE}")
    if not all(Kind(kind) and State(state) and wait > timedelta() for (kind, state), wait in provider.patience.items()):
        raise ValueError("patience must be positive")
    return provider
