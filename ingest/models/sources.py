from datetime import date, datetime
from ipaddress import ip_network
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models

from ingest.models.encryption import EncryptedTextField
from ingest.rules.providers.base import Provider
from ingest.rules.providers.fields import Dialect
from ingest.rules.providers.registry import provider_named
from ingest.rules.verification import Verifier

Row = TypeVar("Row", bound=models.Model)


class Source(models.Model):
    """One provider account. Its name is part of its URL and of its events' keys, so it never changes."""

    name = models.SlugField(max_length=64, unique=True)
    provider = models.CharField(max_length=32)
    time_zone = models.CharField(max_length=64)
    tolerance = models.PositiveIntegerField(default=300)  # Seconds.
    allowed_networks = ArrayField(models.CharField(max_length=64), default=list, blank=True)
    options = models.JSONField(default=dict, db_default={}, blank=True)  # Those that its provider defines.
    silent_minutes = models.PositiveIntegerField(null=True, blank=True)  # Blank follows the installation; 0 never.
    field_paths = models.JSONField(default=dict, blank=True)  # Overrides of the provider's.
    scale = models.PositiveSmallIntegerField(null=True, blank=True)  # Overrides the provider's amount unit.
    unit_confirmed_at = models.DateTimeField(null=True, blank=True)
    expects_payouts_since = models.DateTimeField(null=True, blank=True)  # A later one that nobody announced alerts.
    has_payments_by_hand = models.BooleanField(default=False, db_default=False)  # Spares other sources a query.
    closed_through = models.DateField(null=True, blank=True)  # No change is booked on this day or an earlier one.
    vouched_at = models.DateTimeField(null=True, blank=True)  # Its last delivery that was verified with no secret.
    archived_at = models.DateTimeField(null=True, blank=True)  # It still receives, but no delivery is expected.
    offline_until = models.DateTimeField(null=True, blank=True)  # Its URL answers 404 while it is being removed.
    has_erasures = models.BooleanField(
        default=False, db_default=False, editable=False
    )  # Else the inbox skips its check.
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "id"

    def __str__(self) -> str:
        return self.name

    @property
    def rules(self) -> Provider:
        return provider_named(self.provider)

    @property
    def dialect(self) -> Dialect:
        return self.rules.dialect(self.field_paths, self.scale, self.time_zone)

    @property
    def path(self) -> str:
        return f"/webhooks/{self.name}"

    @property
    def has_api(self) -> bool:
        """Whether it has credentials for its provider's API."""
        return hasattr(self, "api_access")

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(ZoneInfo(self.time_zone)).date()

    def active_secrets(self) -> dict[int, str]:
        """The values by id, newest first."""
        return dict(self.secrets.filter(retired_at=None).order_by("-id").values_list("id", "value"))

    def verifier(self) -> Verifier:
        networks = [ip_network(network) for network in self.allowed_networks]
        key = TokenKey.objects.filter(source=self).values_list("value", flat=True).first() or settings.SECRET_KEY
        return Verifier(self.pk, self.rules, self.active_secrets(), self.tolerance, networks, self.options, key)


class Secret(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="secrets")
    value = EncryptedTextField()
    created_at = models.DateTimeField(auto_now_add=True)
    retired_at = models.DateTimeField(null=True)
    last_matched_at = models.DateTimeField(null=True)  # Kept by the inbox, off the receiving path.

    def __str__(self) -> str:
        return f"{self.source} #{self.pk}"


class TokenKey(models.Model):
    """Keys the digests of a source's tokens. It is random and stored encrypted, so they outlast a new secret key.

    A source whose provider sends no token has none.
    """

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="+")
    value = EncryptedTextField()


def source_key(**options: Any) -> Any:
    """Only an unused source is ever deleted, so busy tables skip the constraint and its lock on the source's row."""
    return models.ForeignKey(Source, models.DO_NOTHING, db_constraint=False, db_index=False, **options)


def newest_first(rows: models.QuerySet[Row], source: Source | models.OuterRef) -> models.QuerySet[Row]:
    """A source's deliveries or events, asked for as a range so that only the source's index gives their order.

    With `=`, PostgreSQL may walk the index by time, which for a silent source reads every row.
    """
    key = source.pk if isinstance(source, Source) else source
    return rows.filter(source__gte=key, source__lte=key).order_by("-source_id", "-received_at", "-id")
