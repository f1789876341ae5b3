"""Every module or package here that defines `provider` is one. So is one in `ingest.rules.providers`, as in 0.1.0."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

from ingest.providers.story import Situation
from ingest.rules import providers
from ingest.rules.providers.base import Provider

PROVIDERS: dict[str, Provider] = {}
PROVIDERS.update(
    (provider.name, provider)
    for module in (*iter_modules(__path__, f"{__name__}."), *iter_modules(providers.__path__, f"{providers.__name__}."))
    if (provider := getattr(import_module(module.name), "provider", None))
)


def documented_types() -> list[str]:
    return [type for provider in PROVIDERS.values() for type in provider.types]


def situations(name: str) -> list[Situation]:
    """The histories that the simulator can make: the `SITUATIONS` of its package's `samples`, if it has any."""
    package = import_module(type(PROVIDERS[name]).__module__)
    has_samples = hasattr(package, "__path__") and find_spec(".samples", package.__name__)
    return import_module(".samples", package.__name__).SITUATIONS if has_samples else []
