"""Every module here that defines `provider` is one."""

from importlib import import_module
from pkgutil import iter_modules

from ingest.rules.providers.base import Provider

PROVIDERS: dict[str, Provider] = {
    provider.name: provider
    for module in iter_modules(__path__)
    if (provider := getattr(import_module(f"{__name__}.{module.name}"), "provider", None))
}
