"""Every module or package here that defines `provider` is one. So is one in `ingest.rules.providers`, as in 0.1.0."""

from importlib import import_module
from pkgutil import iter_modules

from ingest.rules import providers
from ingest.rules.providers.base import Provider

PROVIDERS: dict[str, Provider] = {}
PROVIDERS.update(
    (provider.name, provider)
    for module in (*iter_modules(__path__, f"{__name__}."), *iter_modules(providers.__path__, f"{providers.__name__}."))
    if (provider := getattr(import_module(module.name), "provider", None))
)
