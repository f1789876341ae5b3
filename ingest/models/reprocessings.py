from datetime import datetime, timedelta
from enum import StrEnum

from django.db import models

from ingest.models.payments import word_field
from ingest.models.runs import OF_CHANGES, OF_EVENTS, Handler, Run, RunStatus, subject_key
from ingest.scope import scope_field


class Stage(StrEnum):
    PREVIEW = "preview"
    RUNNING = "running"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    FINISHED = "finished"


class Pause(StrEnum):
    ASKED = "asked"
    TRIAL = "trial"
    FAILURES = "failures"


class Turn(StrEnum):
    """Where a selected run stands in its reprocessing."""

    WAITING = "waiting"
    RELEASED = "released"
    SUCCEEDED = "succeeded"
    RETRYING = "retrying"  # Its first new attempt failed. It counts as failed unless a retry succeeds.
    FAILED = "failed"
    SKIPPED = "skipped"  # The run had changed since the preview.


FAILED_AGAIN = [Turn.RETRYING, Turn.FAILED]
UNDER_WAY = models.Q(stage__in=[Stage.RUNNING, Stage.PAUSED])


class Reprocessing(models.Model):
    """An operator's rerun of a frozen selection of runs."""

    stage = word_field(Stage, default=Stage.PREVIEW.value)
    paused_for = word_field(Pause, null=True)
    selection = models.JSONField()  # The filter that chose its runs, for the audit record.
    preview = models.JSONField(default=dict)
    handlers = models.ManyToManyField(Handler, related_name="+")
    scope = scope_field()  # Of whoever selected its runs.
    author = models.CharField(max_length=200, default="")
    reason = models.TextField(default="")
    rate = models.FloatField(null=True)  # Runs a second.
    trial = models.PositiveIntegerField(null=True)  # It pauses after this many runs.

    # How many of its runs are in each turn. The rest are waiting.
    total = models.BigIntegerField(default=0)
    released = models.BigIntegerField(default=0)
    succeeded = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    skipped = models.BigIntegerField(default=0)

    # Since it was last started or resumed.
    resumed_at = models.DateTimeField(null=True)
    ended_since = models.BigIntegerField(default=0)
    latest_results = models.CharField(max_length=100, default="")  # "+" for a success, "-" for a failure.
    paced_until = models.DateTimeField(null=True)  # The rate's allowance is spent up to this time.

    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def ended(self) -> int:
        return self.succeeded + self.failed + self.skipped

    @property
    def left(self) -> int:
        return self.total - self.ended

    @property
    def retrying(self) -> int:
        """How many of those that failed again still have retries."""
        return self.selected.filter(turn=Turn.RETRYING).count() if self.failed else 0

    def time_left(self, now: datetime) -> timedelta | None:
        if self.stage != Stage.RUNNING or not self.ended_since or not self.resumed_at:
            return None
        to_go = min(self.left, self.trial - self.succeeded - self.failed) if self.trial else self.left
        return (now - self.resumed_at) / self.ended_since * to_go


class SelectedRun(models.Model):
    """One selected run as it was at the preview. It is rerun only if it has not changed since."""

    reprocessing = models.ForeignKey(
        Reprocessing, models.CASCADE, db_constraint=False, db_index=False, related_name="selected"
    )
    event = subject_key("Event", on_delete=models.DO_NOTHING, related_name="+")
    change = subject_key("Change", on_delete=models.DO_NOTHING, related_name="+")
    handler = models.ForeignKey(Handler, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    # An event or change that is older than its handler has no run until its turn comes, and so no status.
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+")
    status = word_field(RunStatus, null=True)
    attempts = models.PositiveIntegerField()
    finished_at = models.DateTimeField(null=True)
    turn = word_field(Turn, db_default=Turn.WAITING.value)

    scoped_by = ("event", "change")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["event", "handler", "reprocessing"], name="selected_event_once", condition=OF_EVENTS
            ),
            models.UniqueConstraint(
                fields=["change", "handler", "reprocessing"], name="selected_change_once", condition=OF_CHANGES
            ),
        ]
        indexes = [models.Index(fields=["reprocessing", "turn", "handler", "event", "change"], name="selected_turn")]
