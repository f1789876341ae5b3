from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q

from ingest.models.payments import Payment, money_field, payment_key, word_field
from ingest.models.sources import Source, source_key
from ingest.rules.expectations import Status
from ingest.rules.facts import Direction


class Expectations(models.QuerySet["Expectation"]):
    def overdue(self, now: datetime) -> Self:
        return self.filter(stored_status=Status.WAITING, due_at__lte=now)

    def in_status(self, status: str, now: datetime) -> Self:
        if status == Status.WAITING:
            return self.filter(stored_status=status, due_at__gt=now)
        return self.overdue(now) if status == Status.OVERDUE else self.filter(stored_status=status)


class Expectation(models.Model):
    """The customer's word that a payment should come. Only its source's one writer changes it."""

    source = models.ForeignKey(Source, models.PROTECT, db_index=False, related_name="expectations")
    external_id = models.TextField(db_collation="C")
    direction = word_field(Direction)
    amount = money_field()  # Gross.
    due_at = models.DateTimeField()
    not_before = models.DateTimeField(null=True)  # Earlier payments under its id do not count.
    created_at = models.DateTimeField()
    announced_by = models.CharField(max_length=200)  # The token's name.
    cancelled_at = models.DateTimeField(null=True)
    stored_status = word_field(Status, default=Status.WAITING.value)
    payment = payment_key(null=True, db_index=False, related_name="+")  # The one that gives it its status.

    objects = Expectations.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["external_id"], name="expectation_external_id"),
            models.Index(fields=["source", "id"], name="expectation_source"),
            models.Index(
                fields=["stored_status", "due_at"],
                name="expectation_unmet",
                condition=~Q(stored_status=Status.MET.value),
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def currency(self) -> str:
        return self.source.rules.currency

    def status_at(self, now: datetime) -> Status:
        is_overdue = self.stored_status == Status.WAITING and self.due_at <= now
        return Status.OVERDUE if is_overdue else Status(self.stored_status)


class UnannouncedPayout(models.Model):
    """Marks a payout that no expectation accounts for, on a source that expects every one."""

    payment = models.OneToOneField(
        Payment, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="unannounced"
    )
    source = source_key(related_name="+")
    noticed_at = models.DateTimeField()
