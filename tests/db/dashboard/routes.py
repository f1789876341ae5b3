"""Every route of the site, so that a test of all pages needs no list of them."""

import re
from dataclasses import dataclass

from django.test import Client
from django.urls import URLResolver, get_resolver

from ingest.actions import tokens
from ingest.actions.audit import Actor
from ingest.models.people import User


@dataclass(frozen=True)
class Route:
    pattern: str
    name: str | None
    view: object

    def path(self, value=1):
        return "/" + re.sub(r"<[^>]+>", str(value), self.pattern)

    @property
    def permission(self):
        return getattr(self.view, "permission", None)

    @property
    def token_permission(self):
        return getattr(self.view, "token_permission", None)


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry, prefix + str(entry.pattern))
        else:
            yield Route(prefix + str(entry.pattern), entry.name, entry.callback)


def client_of(role, **options):
    client = Client(**options)
    client.force_login(User.objects.get_or_create(username=role, defaults={"role": role})[0])
    return client


def token_client_of(role):
    return Client(headers={"Authorization": f"Bearer {tokens.add_token(Actor.cli(), role, role)}"})
