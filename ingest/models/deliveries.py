from datetime import UTC, datetime
from enum import StrEnum

from django.db import models

from ingest.models import bulk  # noqa: F401  It registers `ne`.
from ingest.models.origins import origin_field
from ingest.models.sources import Secret, Source, source_key
from ingest.rules.signatures import Verdict
from ingest.rules.verification import Allowance

VERDICTS = [(verdict.value, verdict.value) for verdict in Verdict]
ALLOWANCES = [(allowance.value, allowance.value) for allowance in Allowance]
REFUSED = models.Q(verdict__ne=Verdict.VERIFIED.value)
RECOVERED = models.Q(verdict=Verdict.VERIFIED.value) & ~models.Q(first_verdict="")
NOT_WEBHOOK = models.Q(origin__isnull=False)
STALE = models.Q(verdict=Verdict.STALE.value)
RECOVERABLE = REFUSED & models.Q(allowance__in=[Allowance.AUTHENTIC.value, Allowance.WELL_FORMED.value])


class Delivery(models.Model):
    """One HTTP request, or one piece of other evidence. An update rewrites its body, so what changes is beside it."""

    source = source_key(related_name="deliveries")
    received_at = models.DateTimeField()
    address = models.GenericIPAddressField(null=True)
    headers = models.JSONField()  # By name in lower case.
    body = models.BinaryField()
    verdict = models.CharField(max_length=16, choices=VERDICTS, null=True)  # Only a webhook has one.
    first_verdict = models.CharField(max_length=16, choices=VERDICTS, default="", db_default="")  # If it changed.
    secret = models.ForeignKey(Secret, models.DO_NOTHING, null=True, db_constraint=False, db_index=False)
    recovery = models.ForeignKey(  # The one that changed its verdict last.
        "Recovery", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    claimed_event_id = models.TextField(null=True)  # From a header, which is not signed.
    # If it was refused: how many bytes it takes while in quarantine, and of which allowance.
    charge = models.IntegerField(null=True)
    allowance = models.CharField(max_length=16, choices=ALLOWANCES, null=True)
    origin = origin_field()
    # If it is imported: when, and whether its changes were to run no handler.
    imported_at = models.DateTimeField(null=True)
    quiet = models.BooleanField(null=True)
    # If personal data was erased from it: when, and of the body as it came, its `sha256` and its `events`.
    erased_at = models.DateTimeField(null=True)
    original = models.JSONField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["received_at", "id"], name="delivery_time"),
            models.Index(fields=["source", "received_at", "id"], name="delivery_source"),
            models.Index(fields=["verdict", "received_at", "id"], name="delivery_refused", condition=REFUSED),
            models.Index(fields=["received_at", "id"], name="delivery_refused_time", condition=REFUSED),
            models.Index(fields=["source", "received_at", "id"], name="delivery_quarantined", condition=REFUSED),
            models.Index(fields=["source", "received_at", "id"], name="delivery_recoverable", condition=RECOVERABLE),
            models.Index(fields=["source", "received_at", "id"], name="delivery_stale", condition=STALE),
            models.Index(fields=["received_at", "id"], name="delivery_recovered", condition=RECOVERED),
            models.Index(fields=["origin", "received_at", "id"], name="delivery_origin", condition=NOT_WEBHOOK),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def verified(self) -> bool:
        return self.verdict == Verdict.VERIFIED

    @property
    def refused(self) -> bool:
        return self.verdict not in (None, Verdict.VERIFIED)

    @property
    def hour(self) -> datetime:
        """The UTC hour of the tally that counts it."""
        return self.received_at.astimezone(UTC).replace(minute=0, second=0, microsecond=0)


class Unread(models.Model):
    """Marks a verified delivery until the inbox has read it. Ids commit out of order, so a cursor would skip some."""

    delivery = models.OneToOneField(Delivery, models.DO_NOTHING, primary_key=True, db_constraint=False)
    source = source_key(related_name="+")

    class Meta:
        indexes = [models.Index(fields=["source", "delivery"], name="unread_source")]


class Obstacle(StrEnum):
    TOO_MANY = "too_many"  # It holds more events than one body may.
    RAISED = "raised"  # The provider's code raised while splitting it.
    OVERRAN = "overran"  # The provider's code hung on it, or died.


class SetAside(models.Model):
    """Marks a verified delivery that the inbox could not read, until someone has it tried again."""

    delivery = models.OneToOneField(
        Delivery, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="set_aside"
    )
    source = source_key(related_name="+")
    obstacle = models.CharField(max_length=16)
    retrying = models.BooleanField(default=False, db_default=False)  # It is marked unread again.


class Tally(models.Model):
    """A source's deliveries in one hour, by verdict. The inbox counts the verified ones as it reads them."""

    source = source_key(related_name="tallies")
    hour = models.DateTimeField()
    verdict = models.CharField(max_length=16, choices=VERDICTS)
    deliveries = models.BigIntegerField(default=0, db_default=0)  # A recovered one moves to its new verdict.
    dropped = models.BigIntegerField(default=0, db_default=0)  # Those of them that found no room, or were deleted.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hour", "source", "verdict"], name="tally_once")]


class Quarantine(models.Model):
    """How much of one allowance a source's refused deliveries take. Its row's lock keeps the bound exact."""

    source = source_key(related_name="quarantines")
    allowance = models.CharField(max_length=16, choices=ALLOWANCES)
    deliveries = models.BigIntegerField(default=0, db_default=0)
    used = models.BigIntegerField(default=0, db_default=0)  # Bytes.
    dropped = models.BigIntegerField(default=0, db_default=0)
    last_dropped_at = models.DateTimeField(null=True)
    discard_before = models.DateTimeField(null=True)  # Set while an admin's order to empty it is being carried out.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "allowance"], name="quarantine_once")]


class Recovery(models.Model):
    """A source's quarantine being checked again, oldest first."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="recoveries")
    accepts_stale = models.BooleanField(default=False)  # It then looks at stale deliveries alone.
    requested_by = models.CharField(max_length=200)
    reason = models.TextField(default="")
    created_at = models.DateTimeField()  # Later deliveries are left alone.
    total = models.BigIntegerField(default=0)
    checked = models.BigIntegerField(default=0)
    recovered = models.BigIntegerField(default=0)
    stale = models.BigIntegerField(default=0)  # Authentic but late, and left in quarantine.
    after_time = models.DateTimeField(null=True)
    after_id = models.BigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def refused(self) -> int:
        return self.checked - self.recovered - self.stale
