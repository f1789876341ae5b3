"""The account with which a newcomer first signs in."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import Q

from ingest.actions.audit import Actor, record
from ingest.models.people import Role, User

USERNAME = "admin"


@contextmanager
def first_password(demo: bool) -> Iterator[str | None]:
    """The admin's new password, or None if an admin exists. It is kept only if the block, which shows it, ends well.

    A demo gets a new one every time, so that nobody is locked out of it.
    """
    if not demo and User.objects.filter(Q(role=Role.ADMIN) | Q(username=USERNAME)).exists():
        yield None
        return
    password = secrets.token_hex(10)
    with transaction.atomic():
        fields = {"role": Role.ADMIN, "is_active": True, "scope": None, "password": make_password(password)}
        admin, created = User.objects.update_or_create(username=USERNAME, defaults=fields)
        Authenticator.objects.filter(user=admin).delete()
        if created:
            record(Actor.cli(), "user.add", admin, role=Role.ADMIN)
        yield password
