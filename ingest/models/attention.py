from datetime import datetime
from enum import StrEnum, auto
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from ingest.models.payments import payment_key, word_field
from ingest.models.sources import source_key

LIVE = Q(closed_at=None)


class Concern(StrEnum):
    """The kinds of item, most urgent first."""

    UNANNOUNCED = auto()
    NO_WORKER = auto()
    NO_JOBS = auto()
    NO_PROVIDER = auto()
    REFUSED = auto()
    RECOVERABLE = auto()
    SET_ASIDE = auto()
    UNCHECKED = auto()
    IMBALANCE = auto()
    DISPUTE = auto()
    PAID_TWICE = auto()
    REVERSAL = auto()
    CONFLICT = auto()
    ABSENT = auto()
    APPROVAL = auto()
    UNEXPECTED = auto()
    BACKLOG = auto()
    FAILING = auto()
    FAILURES = auto()
    STRANDED = auto()
    PROBLEM = auto()
    QUEUED = auto()
    HELD = auto()
    PROCESSING = auto()
    OVERDUE = auto()
    UNCONFIRMED = auto()
    UNKNOWN_NET = auto()
    DIFFERENCES = auto()
    API = auto()
    SILENT = auto()
    QUARANTINE = auto()
    DOUBTFUL = auto()
    UNREADABLE = auto()
    UNKNOWN_TYPE = auto()


class News(StrEnum):
    OPENED = auto()
    DEADLINE = auto()
    CLEARED = auto()


class Items(models.QuerySet["Item"]):
    def live(self) -> Self:
        """The items whose cause is still there, snoozed and dismissed ones included."""
        return self.filter(LIVE)

    def waiting(self, now: datetime) -> Self:
        return self.live().filter(Q(snoozed_until=None) | Q(snoozed_until__lte=now), dismissed_at=None)

    def snoozed(self, now: datetime) -> Self:
        return self.live().filter(snoozed_until__gt=now, dismissed_at=None)


class Item(models.Model):
    """Something that needs a person. It is closed when its cause is gone, and never by hand."""

    # Kept by the check.
    kind = models.CharField(max_length=24)
    key = models.TextField()  # Which cause of its kind.
    mark = models.TextField(default="")  # When this changes the cause has changed, and a dismissal ends.
    size = models.BigIntegerField(null=True)  # When this grows past what was dismissed, the dismissal ends too.
    payment = payment_key(null=True, related_name="items")
    source = source_key(null=True, related_name="+")
    details = models.JSONField(default=dict)
    due_at = models.DateTimeField()  # Orders its kind: a dispute's deadline, else when the cause began.
    opened_at = models.DateTimeField()
    changed_at = models.DateTimeField(null=True)  # The last check at which its mark changed or its size grew.
    closed_at = models.DateTimeField(null=True)
    continued_in = models.BigIntegerField(null=True)  # The id of the item that replaced it when it closed.

    # What people did.
    taken_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, db_index=False, related_name="+")
    snoozed_until = models.DateTimeField(null=True)
    dismissed_at = models.DateTimeField(null=True)
    note = models.TextField(default="", db_default="")

    # What people were told.
    news = word_field(News, null=True)  # Still to be told.
    announced = models.BooleanField(default=False, db_default=False)
    reminded = models.BooleanField(default=False, db_default=False)

    objects = Items.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="item_once", condition=LIVE)]
        indexes = [
            models.Index(fields=["kind", "due_at", "id"], name="item_queue", condition=LIVE & Q(dismissed_at=None)),
            models.Index(fields=["closed_at", "id"], name="item_closed", condition=Q(closed_at__isnull=False)),
            models.Index(fields=["kind", "news"], name="item_news", condition=Q(news__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"


class LastCheck(models.Model):
    """One row: when every kind was last checked."""

    at = models.DateTimeField()
    suspected = models.JSONField(null=True)  # For each kind that must last to count, when it was first seen.

    scoped_by = "shared"


class Notification(models.Model):
    """One message for one recipient, kept until the channel takes it."""

    channel = models.CharField(max_length=64)  # A digest of its URL, which holds a secret.
    recipient = models.IntegerField(null=True)  # Its place among those of the URL, if that names several.
    kind = models.CharField(max_length=24)
    news = word_field(News)
    title = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(db_index=True)
    due_at = models.DateTimeField(null=True)  # Null once it is sent.
    attempts = models.PositiveIntegerField(default=0)

    scoped_by = "hidden"

    class Meta:
        indexes = [models.Index(fields=["channel", "id"], name="notification_due", condition=Q(due_at__isnull=False))]
