"""The tokens that programs use in a user's place."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.scopes import names_of, require_own
from ingest.models.people import Token, User, role_covers
from ingest.scope import Scope, covers, unscoped

USE_NOTED_EVERY = timedelta(minutes=1)
LONGEST_NAME = 100
MOST_DAYS = 3650


@transaction.atomic
def add_token(
    actor: Actor, name: str, role: str, scope: Scope = None, owner: User | None = None, days: int | None = None
) -> str:
    """Returns the token, which is not kept and so cannot be shown again. With no scope, it has its owner's."""
    name = name.strip()
    if not name.isprintable():
        raise ActionError(_("A name cannot hold control characters."))
    if not 0 < len(name) <= LONGEST_NAME:
        raise ActionError(_("A token's name has from 1 to %(most)s characters.") % {"most": LONGEST_NAME})
    if days is not None and not 0 < days <= MOST_DAYS:
        raise ActionError(_("A token can last from 1 to %(most)s days.") % {"most": MOST_DAYS})
    if owner := owner or actor.user:
        owner = User.objects.select_for_update(no_key=True).get(pk=owner.pk)  # Who may be being switched off.
        scope = owner.scope if scope is None else scope
        _require_within(owner, role, scope)
    require_own(scope)
    secret = f"recibo_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        name=name,
        role=role,
        scope=scope,
        owner=owner,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
        digest=_digest(secret),
        ending=secret[-4:],
    )
    details = {"owner": owner and owner.username, "sources": names_of(scope), "expires_at": token.expires_at}
    audit.record(actor, "token.add", token, "", role=role, **{key: value for key, value in details.items() if value})
    return secret


def _require_within(owner: User, role: str, scope: Scope) -> None:
    if not owner.is_active:
        raise ActionError(_("%(name)s is switched off, and so cannot own a token.") % {"name": owner})
    if not role_covers(owner.role, role):
        raise ActionError(_("A token cannot do more than its owner, %(name)s, may do.") % {"name": owner})
    if not covers(owner.scope, scope):
        raise ActionError(_("A token cannot have a source that its owner, %(name)s, lacks.") % {"name": owner})


@transaction.atomic
def revoke_token(actor: Actor, token: Token, now: datetime) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now):
        audit.record(actor, "token.revoke", token)


@unscoped()
def revoke_all_of(actor: Actor, owner: User, now: datetime) -> None:
    for token in Token.objects.live(now).filter(owner=owner):
        revoke_token(actor, token, now)


@unscoped()
def use_token(secret: str, now: datetime) -> Token | None:
    working = Token.objects.live(now).exclude(owner__is_active=False).select_related("owner")
    found = working.filter(digest=_digest(secret)).first()
    if found and (found.last_used_at is None or now - found.last_used_at > USE_NOTED_EVERY):
        Token.objects.filter(pk=found.pk).update(last_used_at=now)
    return found


def _digest(secret: str) -> str:
    """A token has 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()
