from datetime import datetime
from typing import Self

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ingest.models.sources import Source
from ingest.scope import Scope, common_to, current, scope_field


class Role(models.TextChoices):
    SUPPORT = "support", _("Support")
    FINANCE = "finance", _("Finance")
    OPERATOR = "operator", _("Operator")
    ADMIN = "admin", _("Admin")


def role_covers(role: str, other: str) -> bool:
    """Whether a role may do all that another may. Of finance and operator, neither covers the other."""
    return role in (other, Role.ADMIN) or other == Role.SUPPORT


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.SUPPORT)
    language = models.CharField(max_length=16, blank=True)  # Blank follows the browser.
    time_zone = models.CharField(max_length=64, blank=True)  # Blank follows the installation.
    scope = scope_field()

    scoped_by = "shared"  # Colleagues' names show as authors and owners.

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="user_name_once"),
            models.UniqueConstraint(Lower("email"), name="user_email_once", condition=~models.Q(email="")),
        ]


def within_scope() -> models.Q:
    """The users who have no source beyond the present scope, and so may be managed from it."""
    return models.Q() if current() is None else models.Q(scope__contained_by=current())


def sharing_a_source() -> models.Q:
    """The users to offer as owners. The subquery takes the scope of the request in which it runs."""
    return models.Q(scope=None) | models.Q(scope__overlap=Source.objects.values("pk"))


def seeing(*sources: int) -> models.Q:
    """The users who have all of these sources."""
    return models.Q(scope=None) | models.Q(scope__contains=list(sources))


class Tokens(models.QuerySet["Token"]):
    def live(self, now: datetime) -> Self:
        return self.filter(revoked_at=None).exclude(expires_at__lte=now)


class Token(models.Model):
    """A bearer token for the API. Only its digest is kept."""

    name = models.CharField(max_length=100)
    role = models.CharField(max_length=16, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    owner = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="tokens")
    scope = scope_field()

    objects = Tokens.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

    @property
    def effective_role(self) -> str:
        """What both it and its owner, as they are today, may do."""
        if not self.owner or role_covers(self.owner.role, self.role):
            return self.role
        return self.owner.role if role_covers(self.role, self.owner.role) else Role.SUPPORT

    @property
    def effective_scope(self) -> Scope:
        return common_to(self.scope, self.owner.scope if self.owner else None)
