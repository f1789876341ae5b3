"""Users: their roles, their sources and how they sign in."""

from allauth.core.internal import ratelimit
from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.scopes import names_of, require_own
from ingest.actions.tokens import revoke_all_of
from ingest.models.people import Role, User
from ingest.scope import Scope


def user_named(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise ActionError(f"There is no user named {name}.")


@transaction.atomic
def add_user(actor: Actor, name: str, role: str, password: str | None, email: str = "", scope: Scope = None) -> User:
    """With no password, the user can sign in only through OpenID Connect."""
    require_own(scope)
    user = User(username=User.normalize_username(name), role=role, email=email, scope=scope)
    _set_password(user, password)
    _save(user)
    audit.record(actor, "user.add", user, "", role=role, **{"sources": names_of(scope)} if scope else {})
    return user


@transaction.atomic
def change_user(actor: Actor, user: User, role: str, email: str, is_active: bool, scope: Scope) -> None:
    """Switching a user off ends their sessions and revokes their tokens, so switching them on revives neither."""
    # Locking every admin stops two of them from removing each other at once.
    admins = User.objects.select_for_update(no_key=True).filter(role=Role.ADMIN, is_active=True, scope=None)
    if list(admins.order_by("pk")) == [user] and not (role == Role.ADMIN and is_active and scope is None):
        raise ActionError(_("This is the only admin of all sources. Make someone else one first."))
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    require_own(user.scope)
    require_own(scope)
    wanted = {"role": role, "email": email, "is_active": is_active}
    changes = {field: [getattr(user, field), new] for field, new in wanted.items() if getattr(user, field) != new}
    if scope != user.scope:  # Not the old ones: the entry is seen by whoever has the new.
        changes["sources"] = ["all"] if scope is None else names_of(scope) or []
    user.role, user.email, user.is_active, user.scope = role, email, is_active, scope
    _save(user)
    if "is_active" in changes:
        _end_sessions(user)
        revoke_all_of(actor, user, timezone.now())
    if changes:
        audit.record(actor, "user.change", user, "", **changes)


def _end_sessions(user: User) -> None:
    """Django only ignores a disabled user's sessions, so enabling the user again would revive them."""
    live = Session.objects.filter(expire_date__gt=Now()).iterator()
    Session.objects.filter(
        pk__in=[one.pk for one in live if one.get_decoded().get(SESSION_KEY) == str(user.pk)]
    ).delete()


@transaction.atomic
def reset_password(actor: Actor, user: User, password: str) -> None:
    """Also ends the user's sessions, which are signed with the old password, and lifts the lock on signing in."""
    _set_password(user, password)
    user.save(update_fields=["password"])
    _lift_lock(user)
    audit.record(actor, "user.reset_password", user)


@transaction.atomic
def reset_second_factor(actor: Actor, user: User) -> None:
    Authenticator.objects.filter(user=user).delete()
    _lift_lock(user)
    audit.record(actor, "user.reset_second_factor", user)


def _lift_lock(user: User) -> None:
    """allauth can clear its counts only within a request, and then also those of the request's address."""
    limit = {"app": "allauth.account", "action": "login_failed"}
    for rate in ratelimit.get_rates(**limit):
        for key in (f"login:{user.username.lower()}", f"mfa-auth-user-{user.pk}"):
            if rate.per == "key":
                cache.delete(ratelimit.get_cache_key(None, **limit, rate=rate, key=key))


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise ActionError(" ".join(error.messages)) from None
    user.set_password(password)


def _save(user: User) -> None:
    try:
        user.clean_fields()
        user.save()
    except ValidationError as error:
        raise ActionError(" ".join(f"{field}: {texts[0]}" for field, texts in error.message_dict.items())) from None
    except IntegrityError:
        raise ActionError(_("Another user already has this name or this e-mail address.")) from None
