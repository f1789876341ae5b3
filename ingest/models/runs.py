from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from ingest.models.changes import Change
from ingest.models.payments import Payment, word_field
from ingest.models.sources import source_key
from ingest.models.workers import Worker
from ingest.rules.handling import Subject


class RunStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    RETRYING = "retrying"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class AttemptOutcome(StrEnum):
    SUCCEEDED = "succeeded"
    ERROR = "error"
    PERMANENT = "permanent"
    TIMEOUT = "timeout"
    CRASH = "crash"
    INTERRUPTED = "interrupted"  # Its worker was stopped or lost. It uses no retry.


WAITING = Q(status__in=["pending", "retrying"])
UNFINISHED = Q(status__in=["pending", "running", "retrying"])
GIVEN_UP = Q(status="failed", handled_at=None)
HELD = WAITING & Q(held=True, due_at__gt=Now())
DUE = WAITING & (Q(due_at__lte=Now()) | Q(status="pending", rerun=False, held=None))  # Worker clocks may be off.
OF_EVENTS = Q(event__isnull=False)
OF_CHANGES = Q(change__isnull=False)


def subject_key(model: str, **options: Any) -> Any:
    """Points at an event or a change. A row has one of the two."""
    return models.ForeignKey(model, null=True, db_constraint=False, db_index=False, **options)


class Handler(models.Model):
    """A registered handler. It gets a run for each new event or change that it wants, even if no worker has it."""

    name = models.CharField(max_length=200, unique=True)
    subject = word_field(Subject, default="events", db_default="events")
    ordered = models.BooleanField(default=False, db_default=False)  # A retrying run holds its payment's later runs.
    patterns = ArrayField(models.TextField())
    retries = models.PositiveIntegerField()
    timeout = models.FloatField()  # Seconds.
    rate = models.FloatField(null=True)  # The most runs that may start in a second, on all workers together.
    held_until = models.DateTimeField(null=True)  # By its rate, or by a destination's Retry-After.
    paused_at = models.DateTimeField(null=True)  # It gets runs, and none starts.
    gone = models.BooleanField(default=False, db_default=False)  # It was paused by its destination's 410.
    failing_since = models.DateTimeField(null=True)  # Of a destination: no attempt has got through since.
    retired_at = models.DateTimeField(null=True)  # It gets no runs, and none starts.
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "shared"

    def __str__(self) -> str:
        return self.name

    def matches(self, type: str) -> bool:
        return any(fnmatchcase(type, pattern) for pattern in self.patterns)

    def is_served(self, workers: Iterable[Worker]) -> bool:
        return any(hasattr(self, "destination") or self.name in worker.handlers for worker in workers)


class Run(models.Model):
    """One handler's work on one event, or on one change."""

    event = subject_key("Event", on_delete=models.PROTECT, related_name="runs")
    change = subject_key("Change", on_delete=models.PROTECT, related_name="runs")
    handler = models.ForeignKey(Handler, models.PROTECT, db_constraint=False, db_index=False, related_name="runs")
    source = source_key(related_name="+")  # So that an index can list a source's runs.
    status = word_field(RunStatus, default="pending", db_default="pending")
    attempts = models.PositiveIntegerField(default=0, db_default=0)
    retries_used = models.PositiveIntegerField(default=0, db_default=0)  # Since it was last reprocessed.
    rerun = models.BooleanField(default=False, db_default=False)  # Put back by a reprocessing: live runs go first.
    due_at = models.DateTimeField(null=True)  # When it may start or, while it runs, when its lease ends.
    # The next two are null where they do not apply, which takes no room.
    held = models.BooleanField(null=True)  # Its `due_at` was put off to that of an earlier run of its payment.
    early_attempt = models.IntegerField(null=True)  # The number of one brought forward. It uses no retry.
    started_at = models.DateTimeField(null=True)  # Of the last attempt.
    error = models.TextField(default="", db_default="")  # Of the last attempt.
    cause = models.TextField(default="", db_default="")  # The same for errors that differ only in their values.
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    handled_at = models.DateTimeField(null=True)  # It failed, and was handled another way.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["event", "handler"], name="run_event_once", condition=OF_EVENTS),
            models.UniqueConstraint(fields=["change", "handler"], name="run_change_once", condition=OF_CHANGES),
            models.CheckConstraint(condition=OF_EVENTS ^ OF_CHANGES, name="run_subject"),
        ]
        indexes = [
            models.Index(fields=["handler", "rerun", "due_at", "id"], name="run_waiting", condition=WAITING),
            models.Index(fields=["due_at"], name="run_running", condition=Q(status="running")),
            models.Index(fields=["event"], name="run_unfinished", condition=UNFINISHED & OF_EVENTS),
            models.Index(
                fields=["handler", "cause", "id"],
                include=["finished_at", "change"],
                name="run_given_up",
                condition=GIVEN_UP,
            ),
            models.Index(fields=["created_at", "id"], name="run_handled", condition=Q(handled_at__isnull=False)),
            # Nearly all runs succeed, so `run_time` finds those as quickly.
            models.Index(fields=["status", "created_at", "id"], name="run_status", condition=~Q(status="succeeded")),
            models.Index(fields=["handler", "created_at", "id"], name="run_handler"),
            models.Index(fields=["source", "created_at", "id"], name="run_source"),
            models.Index(fields=["created_at", "id"], name="run_time"),
            models.Index(fields=["id"], name="run_of_event", condition=OF_EVENTS),  # The API's list.
            models.Index(fields=["source", "handler", "created_at", "id"], name="run_filters"),
        ]

    @property
    def subject(self) -> Any:
        """Its event or its change."""
        return self.event if self.event_id else self.change

    @property
    def payment(self) -> Payment | None:
        """The current payment of its event or change. A change keeps its old row when payments merge."""
        payment = self.subject.payment
        return payment and (payment.merged_into or payment)

    def queue(self) -> "models.QuerySet[Run]":
        """Its handler's runs for the same payment, itself included, in the order in which they run."""
        runs = self.handler.runs.filter(OF_EVENTS if self.event_id else OF_CHANGES).order_by("event_id", "change_id")
        return runs.filter(of_payment(self.payment.pk) if self.payment else Q(pk=self.pk))


def of_payment(pk: int) -> Q:
    """The runs of a payment's events and changes, those of the rows merged into it included."""
    rows = Payment.with_merged.filter(Q(pk=pk) | Q(merged_into=pk))
    changes = Change.objects.filter(payment__any=rows.values("pk"))
    return Q(event__any=Payment(pk=pk).events.values("pk")) | Q(change__any=changes.values("pk"))


class Attempt(models.Model):
    run = models.ForeignKey(Run, models.PROTECT, db_constraint=False, related_name="history")
    number = models.PositiveIntegerField()
    outcome = word_field(AttemptOutcome)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField()
    error = models.TextField(default="", db_default="")
    traceback = models.TextField(default="", db_default="")
    http_status = models.PositiveSmallIntegerField(null=True)  # Of a forward.
    answer = models.TextField(default="", db_default="")  # The start of the destination's response body.

    scoped_by = "run"
