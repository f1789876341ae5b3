"""Scopes as people give and read them: by the names of sources."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.models.sources import Source
from ingest.scope import Scope, covers, current


def scope_named(names: Collection[str] | None) -> Scope:
    """No name is every source."""
    if not names:
        return None
    found = dict(Source.objects.filter(name__in=names).values_list("name", "pk"))
    if unknown := [name for name in names if name not in found]:
        raise ActionError(_("There is no source named %(name)s.") % {"name": unknown[0]})
    return sorted(found.values())


def names_of(scope: Scope) -> list[str] | None:
    if scope is None:
        return None
    return list(Source.objects.filter(pk__in=scope).order_by("name").values_list("name", flat=True))


def require_own(scope: Scope) -> None:
    if not covers(current(), scope):
        raise ActionError(_("You can manage access only to your own sources."))
