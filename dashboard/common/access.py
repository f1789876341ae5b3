"""What each role may do. Every view declares the permission that it needs."""

from collections.abc import Callable
from enum import StrEnum, auto
from functools import lru_cache, wraps
from typing import Any, cast

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.shortcuts import redirect
from django.urls import resolve
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from dashboard.common import second_factor
from dashboard.common.htmx import is_htmx, previous_page
from dashboard.common.scoping import answer_within
from ingest.actions.audit import Actor
from ingest.actions.tokens import use_token
from ingest.models.audit import Via
from ingest.models.people import Role, User
from ingest.scope import Scope

View = Callable[..., HttpResponseBase]


class Permission(StrEnum):
    READ = auto()  # Also writing notes and revealing personal data.
    RECONCILE = auto()
    EXPORT = auto()
    OPERATE = auto()
    RECORD = auto()
    AUDIT = auto()
    MANAGE = auto()
    # These two affect every source, so nobody who is limited to some has them.
    OPERATE_ALL = auto()
    MANAGE_ALL = auto()


class OutOfScope(PermissionDenied):
    """The role would allow it, were the user not limited to some sources."""


GRANTS: dict[str, frozenset[Permission]] = {
    Role.SUPPORT: frozenset({Permission.READ}),
    Role.FINANCE: frozenset(
        {Permission.READ, Permission.RECONCILE, Permission.EXPORT, Permission.RECORD, Permission.AUDIT}
    ),
    Role.OPERATOR: frozenset(
        {Permission.READ, Permission.OPERATE, Permission.OPERATE_ALL, Permission.RECORD, Permission.AUDIT}
    ),
    Role.ADMIN: frozenset(Permission),
}


def granted(role: str, scope: Scope) -> frozenset[Permission]:
    return GRANTS[role] if scope is None else GRANTS[role] - {Permission.OPERATE_ALL, Permission.MANAGE_ALL}


def allowed(request: HttpRequest, permission: Permission) -> bool:
    user = signed_in(request)
    return user.is_authenticated and permission in granted(user.role, user.scope)


def may_open(request: HttpRequest, path: str) -> bool:
    return allowed(request, _permission_for(path))


@lru_cache(maxsize=256)
def _permission_for(path: str) -> Permission:
    return resolve(path).func.permission  # type: ignore[attr-defined]


def requires(permission: Permission) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @never_cache
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return _ask_to_sign_in(request)
            if not request.path.startswith("/accounts/") and second_factor.is_missing(request, signed_in(request)):
                return redirect("mfa_activate_totp")
            if not allowed(request, permission):
                raise OutOfScope if permission in GRANTS[signed_in(request).role] else PermissionDenied
            return view(request, *args, **kwargs)

        guarded.permission = permission  # type: ignore[attr-defined]
        return guarded

    return decorate


def requires_token(permission: Permission, to_change: Permission | None = None) -> Callable[[View], View]:
    """For programs: takes `Authorization: Bearer <token>`, and never a session. `to_change` is for POST and DELETE."""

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
            role, scope = token.effective_role, token.effective_scope
            needed = to_change if to_change and request.method not in ("GET", "HEAD") else permission
            if needed not in GRANTS[role]:
                return JsonResponse({"detail": f"The role {role} does not allow this."}, status=403)
            if needed not in granted(role, scope):
                return JsonResponse({"detail": "Only a token that has every source may do this."}, status=403)
            request.token = token  # type: ignore[attr-defined]
            return answer_within(scope, lambda: view(request, *args, **kwargs))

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
