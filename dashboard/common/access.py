"""What each role may do. Every view declares the permission that it needs."""

from collections.abc import Callable
from enum import StrEnum, auto
from functools import wraps
from typing import Any, cast

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.urls import resolve
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from dashboard.common.htmx import is_htmx, previous_page
from ingest.actions.audit import Actor
from ingest.actions.people import use_token
from ingest.models.audit import Via
from ingest.models.people import Role, User

View = Callable[..., HttpResponseBase]


class Permission(StrEnum):
    READ = auto()  # Also writing notes and revealing personal data.
    RECONCILE = auto()
    EXPORT = auto()
    OPERATE = auto()
    RECORD = auto()
    AUDIT = auto()
    MANAGE = auto()


GRANTS: dict[str, frozenset[Permission]] = {
    Role.SUPPORT: frozenset({Permission.READ}),
    Role.FINANCE: frozenset(
        {Permission.READ, Permission.RECONCILE, Permission.EXPORT, Permission.RECORD, Permission.AUDIT}
    ),
    Role.OPERATOR: frozenset({Permission.READ, Permission.OPERATE, Permission.RECORD, Permission.AUDIT}),
    Role.ADMIN: frozenset(Permission),
}


def allowed(request: HttpRequest, permission: Permission) -> bool:
    return request.user.is_authenticated and permission in GRANTS[signed_in(request).role]


def may_open(request: HttpRequest, path: str) -> bool:
    return allowed(request, resolve(path).func.permission)  # type: ignore[attr-defined]


def requires(permission: Permission) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @never_cache
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _ask_to_sign_in(request)
            if not allowed(request, permission):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        guarded.permission = permission  # type: ignore[attr-defined]
        return guarded

    return decorate


def requires_token(permission: Permission) -> Callable[[View], View]:
    """For programs: takes `Authorization: Bearer <token>`, and never a session."""

    def decorate(view: View) -> View:
        @csrf_exempt
        @never_cache
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            token = use_token(secret.strip(), timezone.now()) if scheme.lower() == "bearer" else None
            if token is None:
                detail = "Send a valid token as 'Authorization: Bearer <token>'."
                return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
            if permission not in GRANTS[token.role]:
                return JsonResponse({"detail": f"The role {token.role} does not allow this."}, status=403)
            request.token = token  # type: ignore[attr-defined]
            return view(request, *args, **kwargs)

        guarded.token_permission = permission  # type: ignore[attr-defined]
        return guarded

    return decorate


def signed_in(request: HttpRequest) -> User:
    """The user of a request that `requires` has let through."""
    return cast(User, request.user)


def actor(request: HttpRequest) -> Actor:
    if token := getattr(request, "token", None):
        return Actor(token.name, Via.API)
    user = signed_in(request)
    return Actor(user.username, Via.BROWSER, user)


def _ask_to_sign_in(request: HttpRequest) -> HttpResponseBase:
    # A fragment or an action is no place to come back to: return to the page that asked for it.
    is_page = request.method == "GET" and not is_htmx(request)
    return redirect_to_login(request.get_full_path() if is_page else previous_page(request))
