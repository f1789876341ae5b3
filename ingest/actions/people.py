"""Users, and the tokens that programs use in their place."""

import hashlib
import secrets
from datetime import datetime, timedelta

from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.people import Role, Token, User

USE_NOTED_EVERY = timedelta(minutes=1)


@transaction.atomic
def add_user(actor: Actor, name: str, role: str, password: str | None, email: str = "") -> User:
    """With no password, the user can sign in only through OpenID Connect."""
    user = User(username=User.normalize_username(name), role=role, email=email)
    _set_password(user, password)
    _save(user)
    audit.record(actor, "user.add", user, role=role)
    return user


@transaction.atomic
def change_user(actor: Actor, user: User, role: str, email: str, is_active: bool) -> None:
    # Locking every admin stops two of them from removing each other at once.
    admins = list(User.objects.select_for_update(no_key=True).filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    if admins == [user] and not (role == Role.ADMIN and is_active):
        raise ActionError(_("This is the only admin. Make someone else an admin first."))
    user.refresh_from_db()
    wanted = {"role": role, "email": email, "is_active": is_active}
    changes = {field: [getattr(user, field), new] for field, new in wanted.items() if getattr(user, field) != new}
    user.role, user.email, user.is_active = role, email, is_active
    _save(user)
    if "is_active" in changes:
        _end_sessions(user)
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
    """Also ends the user's sessions, which are signed with the old password."""
    _set_password(user, password)
    user.save(update_fields=["password"])
    audit.record(actor, "user.reset_password", user)


@transaction.atomic
def reset_second_factor(actor: Actor, user: User) -> None:
    Authenticator.objects.filter(user=user).delete()
    audit.record(actor, "user.reset_second_factor", user)


@transaction.atomic
def add_token(actor: Actor, name: str, role: str) -> str:
    """Returns the token, which is not kept and so cannot be shown again."""
    secret = f"recibo_{secrets.token_urlsafe(32)}"
    token = Token(name=name.strip(), role=role, digest=_digest(secret), ending=secret[-4:])
    if not token.name.isprintable():
        raise ActionError(_("A name cannot hold control characters."))
    _validate(token, "last_used_at", "revoked_at")
    token.save()
    audit.record(actor, "token.add", token, role=role)
    return secret


@transaction.atomic
def revoke_token(actor: Actor, token: Token, now: datetime) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now):
        audit.record(actor, "token.revoke", token)


def use_token(secret: str, now: datetime) -> Token | None:
    token = Token.objects.filter(digest=_digest(secret), revoked_at=None).first()
    if token and (token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def _digest(secret: str) -> str:
    """A token has 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise ActionError(" ".join(error.messages)) from None
    user.set_password(password)


def _validate(row: User | Token, *exclude: str) -> None:
    try:
        row.clean_fields(exclude)
    except ValidationError as error:
        raise ActionError(" ".join(f"{field}: {texts[0]}" for field, texts in error.message_dict.items())) from None


def _save(user: User) -> None:
    _validate(user)
    try:
        user.save()
    except IntegrityError:
        raise ActionError(_("Another user already has this name or this e-mail address.")) from None
