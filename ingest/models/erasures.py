from enum import StrEnum
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models

from ingest.models.encryption import EncryptedTextField
from ingest.models.payments import word_field
from ingest.models.sources import Source
from ingest.rules.masking import hide
from ingest.rules.persons import Person


class Stage(StrEnum):
    SEARCHING = "searching"
    ERASING = "erasing"
    HELD = "held"  # By a legal hold on the person. Nothing has been erased since.
    DEFERRED = "deferred"  # All is erased but what an open dispute, or a hold on someone else, keeps.
    FINISHED = "finished"
    CANCELLED = "cancelled"


RUNNING = models.Q(stage__in=[Stage.SEARCHING.value, Stage.ERASING.value])
WAITING = models.Q(stage__in=[Stage.HELD.value, Stage.DEFERRED.value])


class Erasure(models.Model):
    """A request to erase one person. Once it has ended it holds nothing personal, and is its own certificate."""

    reference = models.UUIDField(default=uuid4, unique=True)  # The same in every database that applies it.
    stage = word_field(Stage, default=Stage.SEARCHING.value)
    # Erasures share one random key. It is encrypted, so a change of the installation's key leaves the digests valid.
    key = EncryptedTextField()
    key_check = models.CharField(max_length=64)  # A digest of nothing, which shows whether `key` was lost.
    digests = ArrayField(models.CharField(max_length=64))  # Of the document's spellings.
    stored_person = models.JSONField(null=True)  # Until it ends: what the remaining steps must look for.
    is_thorough = models.BooleanField(default=False)  # It reads every delivery, not only those that no index covers.
    is_reapplied = models.BooleanField(default=False)  # From a list, after a restore.

    # Ids, of payments' rows and of deliveries that are in no payment.
    payments = ArrayField(models.BigIntegerField(), default=list)
    deliveries = ArrayField(models.BigIntegerField(), default=list)
    done = models.BigIntegerField(default=0)  # How many of `payments`, and then of `deliveries`, it has been through.
    deferred_payments = ArrayField(models.BigIntegerField(), default=list)
    deferred_deliveries = ArrayField(models.BigIntegerField(), default=list)
    counts = models.JSONField(default=dict)  # By `Erased`.

    author = models.CharField(max_length=200)
    reason = models.TextField()
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    scoped_by = "hidden"

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def person(self) -> Person:
        return Person(**self.stored_person or {"documents": []})

    @property
    def total(self) -> int:
        return len(self.payments) + len(self.deliveries)

    @property
    def is_running(self) -> bool:
        return self.stage in (Stage.SEARCHING, Stage.ERASING)


class Hold(models.Model):
    """A legal hold. It needs no key, so it outlasts a lost one, and its row goes when it is lifted."""

    document = models.TextField(unique=True)
    stored_person = models.JSONField()
    author = models.CharField(max_length=200)
    reason = models.TextField()
    created_at = models.DateTimeField()

    scoped_by = "hidden"

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def person(self) -> Person:
        return Person(**self.stored_person)

    @property
    def shown(self) -> str:
        return hide(self.document)


class Retention(models.Model):
    """How far erasing by age has got through a source's deliveries. It goes through them all again once a day."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="+")
    started_at = models.DateTimeField()
    after_time = models.DateTimeField(null=True)
    after_id = models.BigIntegerField(default=0)
    deferred_payments = ArrayField(models.BigIntegerField(), default=list)
    deferred_deliveries = ArrayField(models.BigIntegerField(), default=list)
    erased = models.BigIntegerField(default=0)  # Deliveries, ever.
    audited = models.BigIntegerField(default=0)  # How many of those the audit record has been told of.
    audited_at = models.DateTimeField(null=True)

    scoped_by = "hidden"
