from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from ingest.models.payments import word_field
from ingest.models.sources import source_key
from ingest.models.workers import Worker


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


class Handler(models.Model):
    """The registry: every event read while a handler is registered gets a run, whether or not a worker has it."""

    name = models.CharField(max_length=200, unique=True)
    patterns = ArrayField(models.TextField())
    retries = models.PositiveIntegerField()
    timeout = models.FloatField()  # Seconds.
    rate = models.FloatField(null=True)  # The most runs that may start in a second, on all workers together.
    held_until = models.DateTimeField(null=True)  # By its rate, or by a destination's Retry-After.
    paused_at = models.DateTimeField(null=True)  # It gets runs, and none starts.
    retired_at = models.DateTimeField(null=True)  # It gets no runs, and none starts.
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def matches(self, event_type: str) -> bool:
        return any(fnmatchcase(event_type, pattern) for pattern in self.patterns)

    def is_served(self, workers: Iterable[Worker]) -> bool:
        return any(hasattr(self, "destination") or self.name in worker.handlers for worker in workers)


class Run(models.Model):
    """One handler's work on one event."""

    event = models.ForeignKey("Event", models.PROTECT, db_constraint=False, db_index=False, related_name="runs")
    handler = models.ForeignKey(Handler, models.PROTECT, db_constraint=False, db_index=False, related_name="runs")
    source = source_key(related_name="+")  # The event's, so that an index can list a source's runs.
    status = word_field(RunStatus, default="pending", db_default="pending")
    attempts = models.PositiveIntegerField(default=0, db_default=0)
    retries_used = models.PositiveIntegerField(default=0, db_default=0)  # Since it was last reprocessed.
    rerun = models.BooleanField(default=False, db_default=False)  # Put back by a reprocessing: live runs go first.
    due_at = models.DateTimeField(null=True)  # When it may start or, while it runs, when its lease ends.
    started_at = models.DateTimeField(null=True)  # Of the last attempt.
    error = models.TextField(default="", db_default="")  # Of the last attempt.
    cause = models.TextField(default="", db_default="")  # The same for errors that differ only in their values.
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    handled_at = models.DateTimeField(null=True)  # It failed, and was handled elsewhere.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["event", "handler"], name="run_once")]
        indexes = [
            models.Index(fields=["handler", "rerun", "due_at", "id"], name="run_waiting", condition=WAITING),
            models.Index(fields=["due_at"], name="run_running", condition=Q(status="running")),
            models.Index(fields=["event"], name="run_unfinished", condition=UNFINISHED),
            models.Index(
                fields=["handler", "cause", "id"], include=["finished_at"], name="run_given_up", condition=GIVEN_UP
            ),
            models.Index(fields=["created_at", "id"], name="run_handled", condition=Q(handled_at__isnull=False)),
            models.Index(fields=["status", "created_at", "id"], name="run_status"),
            models.Index(fields=["handler", "created_at", "id"], name="run_handler"),
            models.Index(fields=["source", "created_at", "id"], name="run_source"),
            models.Index(fields=["created_at", "id"], name="run_time"),
            models.Index(fields=["source", "handler", "created_at", "id"], name="run_filters"),
        ]


class Attempt(models.Model):
    run = models.ForeignKey(Run, models.PROTECT, db_constraint=False, related_name="history")
    number = models.PositiveIntegerField()
    outcome = word_field(AttemptOutcome)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField()
    error = models.TextField(default="", db_default="")
    traceback = models.TextField(default="", db_default="")
    http_status = models.PositiveSmallIntegerField(null=True)  # Of a forward.
    answer = models.TextField(default="", db_default="")  # The start of the destination's.
