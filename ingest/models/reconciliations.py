from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from ingest.models.payments import Payment, money_field, word_field
from ingest.models.sources import Source, source_key
from ingest.rules import subjects
from ingest.rules.bridge import Totals
from ingest.rules.ledger.headers import Choices
from ingest.rules.matching import Outcome
from ingest.rules.snapshots import Period


class Stage(StrEnum):
    DRAFT = "draft"  # Its columns are still to be confirmed.
    QUEUED = "queued"
    FINISHED = "finished"
    REFUSED = "refused"


class Reconciliation(models.Model):
    """A ledger file compared with payments. Once finished, neither it nor its lines change."""

    name = models.CharField(max_length=200)
    author = models.CharField(max_length=200)
    sources = models.ManyToManyField(Source, related_name="+")
    since = models.DateField(null=True)  # The period that was asked for, in local days.
    until = models.DateField(null=True)
    mapping = models.JSONField(default=dict)  # The fields of its Choices.
    signature = models.CharField(max_length=36, default="")  # Of the file's header, by which a mapping is remembered.
    stage = word_field(Stage, default=Stage.DRAFT)
    refusal = models.JSONField(null=True)  # The cause, and the details that its message needs.
    reading = models.JSONField(default=dict)  # How the file was read.
    first_day = models.DateField(null=True)  # The period that was used: the one asked for, else the file's dates.
    last_day = models.DateField(null=True)
    money_in = models.CharField(max_length=8, default="", db_default="")  # The MoneyIn that was used.
    left_out = models.PositiveIntegerField(default=0, db_default=0)  # With no period: those months' other payments.
    is_trial = models.BooleanField(default=False, db_default=False)  # It opens and clears no differences.
    stored_totals = models.JSONField(default=dict)
    last_payment_id = models.BigIntegerField(default=0)  # Later payments were not seen.
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    scoped_by = "sources"

    class Meta:
        indexes = [
            models.Index(fields=["created_at", "id"], name="reconciliation_time"),
            models.Index(fields=["id"], name="reconciliation_queued", condition=Q(stage="queued")),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def choices(self) -> Choices:
        return Choices(**self.mapping)

    @property
    def days(self) -> Period:
        return Period.of(self.first_day, self.last_day)

    @property
    def totals(self) -> dict[str, Totals]:
        return {currency: Totals.from_json(stored) for currency, stored in sorted(self.stored_totals.items())}

    @property
    def differences(self) -> int:
        return sum(totals.differences for totals in self.totals.values())


class LedgerFile(models.Model):
    """An upload's bytes. They may hold personal data, so they are never given out, and are deleted after a while."""

    reconciliation = models.OneToOneField(Reconciliation, models.CASCADE, primary_key=True, related_name="file")
    data = models.BinaryField()
    attempts = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)

    scoped_by = "reconciliation"


class Line(models.Model):
    """The answer for one external_id in one currency."""

    reconciliation = models.ForeignKey(
        Reconciliation, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="lines"
    )
    outcome = word_field(Outcome)
    external_id = models.TextField(null=True, db_collation="C")
    currency = models.CharField(max_length=3)
    expected = money_field(null=True)
    actual = money_field(null=True)
    payment_ids = ArrayField(models.BigIntegerField())
    states = ArrayField(models.CharField(max_length=24))  # Of those payments, when the line was written.
    nets = ArrayField(money_field(null=True))
    hints = ArrayField(models.CharField(max_length=24))
    rows = models.PositiveIntegerField()  # How many of the file's rows it sums.
    sheet = models.TextField()  # Sheet, line, day and end-to-end id are those of its first row.
    line = models.PositiveIntegerField(null=True)
    day = models.DateField(null=True)
    end_to_end_id = models.TextField()
    problems = models.JSONField(null=True)  # The sheet, line, column, value and flaw of each unreadable row.
    booked = money_field(null=True)  # `expected`, with the file's sign.
    moved = money_field(null=True)  # `actual`, positive into our balance.
    moved_on = models.DateField(null=True)  # The day of its money, if that moved before the period.
    other_name = models.TextField(null=True)  # Its subject, if that is not its external_id.

    scoped_by = "reconciliation"

    class Meta:
        indexes = [
            models.Index(fields=["reconciliation", "id"], name="line_order"),
            models.Index(fields=["reconciliation", "outcome", "id"], name="line_outcome"),
        ]

    @property
    def subject(self) -> str:
        if name := self.other_name or self.external_id:
            return name
        if self.payment_ids:
            return subjects.of_payment(self.payment_ids[0], None)
        return subjects.of_place(self.sheet, self.line)

    @property
    def difference(self) -> Decimal | None:
        """Its step in the bridge. None if it cannot be known, or if the file is a list that gives no amounts."""
        if self.rows and self.expected is None and not self.problems:
            return None
        if self.actual is None and (self.payment_ids or self.expected is None):
            return None
        return (self.actual or 0) - (self.expected or Decimal(0))


class ManualMatch(models.Model):
    """A link made by hand from an id in a ledger to a payment. Later reconciliations follow it."""

    payment = models.OneToOneField(Payment, models.PROTECT, related_name="+")
    external_id = models.TextField(db_collation="C", db_index=True)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField()

    scoped_by = "payment"

    class Meta:
        db_table = "ingest_link"

    def __str__(self) -> str:
        return self.external_id


class Explanation(models.Model):
    """A person's note on a line. It also shows when those days are reconciled again with the same difference."""

    line = models.ForeignKey(Line, models.PROTECT, related_name="+")
    text = models.TextField()
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(null=True)  # It was corrected by a later note, or taken back.

    scoped_by = "line"


class Coverage(models.Model):
    """What a reconciliation that keeps open differences saw of one source."""

    reconciliation = models.ForeignKey(Reconciliation, models.CASCADE, related_name="+")
    source = source_key(related_name="+")
    is_bank_statement = models.BooleanField()  # A statement never clears a ledger's difference, nor the reverse.
    last_change_id = models.BigIntegerField()
    is_applied = models.BooleanField(default=False)  # Its differences have been opened.

    scoped_by = "reconciliation"


class DifferenceCursor(models.Model):
    """How far a source's differences have followed its journal. Whoever alters them locks this row first."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="+")
    last_change_id = models.BigIntegerField(default=0)


class Standing(StrEnum):
    OPEN = "open"
    EXPLAINED = "explained"
    OFFSET = "offset"  # By another period's file, or by money that moved since. It reopens if that stops being so.
    CORRECTED = "corrected"  # A later file for its days no longer has it.


class Difference(models.Model):
    """A line that did not match, followed from one reconciliation of its days to the next."""

    source = source_key(related_name="differences")
    found_in = models.ForeignKey(Reconciliation, models.PROTECT, related_name="+")  # The first that had it.
    coverage = models.ForeignKey(Coverage, models.PROTECT, related_name="+")
    line = models.ForeignKey(Line, models.PROTECT, db_constraint=False, related_name="+")  # The latest that has it.
    subject = models.TextField(db_collation="C")  # The line's, or the name that its payments are linked to.
    standing = word_field(Standing)
    day = models.DateField()  # Its age counts from this: the line's day, else its period's last.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, db_index=False, related_name="+")

    scoped_by = ("source", "coverage")  # A file for several sources may hold the rows of any.

    class Meta:
        indexes = [
            models.Index(fields=["subject"], name="difference_subject"),
            models.Index(fields=["standing", "day", "id"], name="difference_age"),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    def age(self, now: datetime) -> int:
        """In its source's days."""
        return max((now.astimezone(ZoneInfo(self.source.time_zone)).date() - self.day).days, 0)
