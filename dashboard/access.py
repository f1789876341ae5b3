"""What each role may do. Every view declares the permission that it needs."""

from collections.abc import Callable
from enum import StrEnum, auto
from functools import wraps
from typing import Any, cast
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from ingest.actions.audit import Actor
from ingest.models.audit import Via
from ingest.models.people import Role, User

View = Callable[..., HttpResponseBase]


class Permission(StrEnum):
    READ = auto()  # Also writing notes and revealing personal data.
    RECONCILE = auto()
    EXPORT = auto()
    OPERATE = auto()
    RECORD = auto()
    MANAGE = auto()


GRANTS: dict[str, frozenset[Permission]] = {
    Role.SUPPORT: frozenset({Permission.READ}),
    Role.FINANCE: frozenset({Permission.READ, Permission.RECONCILE, Permission.EXPORT, Permission.RECORD}),
    Role.OPERATOR: frozenset({Permission.READ, Permission.OPERATE, Permission.RECORD}),
    Role.ADMIN: frozenset(Permission),
}


def allowed(request: HttpRequest, permission: Permission) -> bool:
    return request.user.is_authenticated and permission in GRANTS[signed_in(request).role]


def requires(permission: Permission) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _ask_to_sign_in(request)
            if not allowed(request, permission):
                raise PermissionDenied
            response = view(request, *args, **kwargs)
            add_never_cache_headers(response)
            return response

        guarded.permission = permission  # type: ignore[attr-defined]
        return guarded

    return decorate


def signed_in(request: HttpRequest) -> User:
    """The user of a request that `requires` has let through."""
    return cast(User, request.user)


def actor(request: HttpRequest) -> Actor:
    user = signed_in(request)
    return Actor(user.username, Via.BROWSER, user)


def previous_page(request: HttpRequest) -> str:
    """The path of the page that a form or an htmx request came from."""
    page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer", ""))
    if page.netloc != request.get_host():
        return "/"
    return "/" + page.path.lstrip("/\\") + (f"?{page.query}" if page.query else "")


def _ask_to_sign_in(request: HttpRequest) -> HttpResponseBase:
    # A fragment or an action is no place to come back to: return to the page that asked for it.
    is_page = request.method == "GET" and "HX-Request" not in request.headers
    return redirect_to_login(request.get_full_path() if is_page else previous_page(request))
