from datetime import timedelta
from enum import StrEnum
from typing import Any

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Func, Q, Value
from django.db.models.lookups import Exact

from ingest.models.sources import source_key
from ingest.rules.batch import Abridgement
from ingest.rules.facts import OPEN, PAID, Direction, Dispute, Flag, Kind, State
from ingest.rules.outcomes import Recorded

CURRENT = Q(is_current=True)
STILL_OPEN = Q(state__in=[state.value for state in OPEN])
# A payout's band is how many of these its time to settle reached. Stored tallies depend on them.
# One whose first event was its last took no time that we could see, and is in band 0 with the unsettled.
BANDS = [timedelta(seconds=seconds) for seconds in (0.000001, 5, 30, 300, 3600, 86400)]
_BAND = Func(
    F("settled_at") - F("started_at"), Value(BANDS), function="width_bucket", output_field=models.IntegerField()
)


def in_band(band: int) -> Q:
    """The payments that a band above 0 holds."""
    return Q(Exact(_BAND, band), state__in=PAID)


def money_field(**options: Any) -> Any:
    return models.DecimalField(max_digits=32, decimal_places=6, **options)


def word_field(words: type[StrEnum], **options: Any) -> Any:
    return models.CharField(max_length=24, choices=[(word.value, word.value) for word in words], **options)


class CurrentPayments(models.Manager["Payment"]):
    def get_queryset(self) -> models.QuerySet["Payment"]:
        return super().get_queryset().filter(CURRENT)


class Payment(models.Model):
    """What its events add up to. Only the projection writes it.

    A row is never deleted, so that links and notes outlive a merge. It stops being current when it joins another
    payment, when it is a request for money that was answered, or when a rebuild leaves it no event.
    """

    source = source_key(related_name="payments")
    is_current = models.BooleanField(default=True, db_column="standing")
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, db_index=False, related_name="merged")
    is_request = models.BooleanField(default=False)
    answers = models.UUIDField(null=True)  # The Identity of the request for money that it answers.
    kind = word_field(Kind)
    direction = word_field(Direction)
    state = word_field(State)
    conflict = models.CharField(max_length=24, default="")  # Why, if the state is `conflict`.
    dispute = word_field(Dispute, null=True)
    flags = ArrayField(models.CharField(max_length=24), default=list)
    external_id = models.TextField(null=True, db_collation="C")
    end_to_end_id = models.TextField(null=True)
    counterparty = models.TextField(default="")
    account = models.TextField(default="")
    reason = models.TextField(default="")  # The provider's code or words for a rejection or a return.
    currency = models.CharField(max_length=3)
    amount = money_field(null=True)
    fee = money_field(default=0)
    returned = money_field(default=0)
    blocked = money_field(null=True, default=0)
    net = money_field(null=True)
    started_at = models.DateTimeField()
    changed_at = models.DateTimeField()  # When it reached its state.
    settled_at = models.DateTimeField(null=True)
    disputed_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)  # Of the dispute's defence, if the provider gave one.

    objects = CurrentPayments()
    with_merged = models.Manager()

    class Meta:
        indexes = [
            models.Index(fields=["started_at", "id"], name="payment_time", condition=CURRENT),
            models.Index(fields=["source", "started_at", "id"], name="payment_source", condition=CURRENT),
            models.Index(fields=["state", "started_at", "id"], name="payment_state", condition=CURRENT),
            models.Index(fields=["kind", "started_at", "id"], name="payment_kind", condition=CURRENT),
            # With the statistics of the same name, for common values that few rows or none have together.
            models.Index(
                fields=["state", "kind", "source", "currency", "direction"], name="payment_filters", condition=CURRENT
            ),
            models.Index(fields=["amount", "id"], name="payment_amount", condition=CURRENT),
            models.Index(fields=["external_id"], name="payment_external_id", condition=CURRENT),
            models.Index(
                fields=["settled_at"], name="payment_settled", condition=CURRENT & Q(settled_at__isnull=False)
            ),
            models.Index(_BAND, "started_at", "id", name="payment_band", condition=CURRENT & Q(kind=Kind.PAYOUT.value)),
            models.Index(fields=["changed_at"], name="payment_open", condition=CURRENT & STILL_OPEN),
            models.Index(fields=["started_at", "id"], name="payment_open_time", condition=CURRENT & STILL_OPEN),
            *(
                models.Index(
                    fields=["started_at", "id"],
                    name=f"payment_{flag}",
                    condition=CURRENT & Q(flags__contains=[flag.value]),
                )
                for flag in Flag
            ),
            models.Index(
                fields=["external_id", "source", "kind", "id"],
                name="payment_namesakes",
                condition=CURRENT & Q(flags__contains=[Flag.PAID_TWICE.value]),
            ),
            models.Index(fields=["started_at", "id"], name="payment_unknown", condition=CURRENT & Q(net=None)),
            models.Index(
                fields=["dispute", "started_at", "id"],
                name="payment_dispute",
                condition=CURRENT & Q(dispute__isnull=False),
            ),
            models.Index(
                fields=["answers", "settled_at", "id"], name="payment_answers", condition=Q(answers__isnull=False)
            ),
            models.Index(fields=["merged_into"], name="payment_merged", condition=Q(merged_into__isnull=False)),
        ]

    def __str__(self) -> str:
        return self.external_id or f"#{self.pk}"


def row_ids_of(pk: int) -> list[int]:
    """A payment's id and those of the rows merged into it. Changes, notes and proof stay on their first row."""
    return list(Payment.with_merged.filter(Q(pk=pk) | Q(merged_into=pk)).values_list("pk", flat=True))


def payment_key(**options: Any) -> Any:
    """A payment is never deleted, so the tables that the projection fills spare themselves the constraint."""
    return models.ForeignKey(Payment, models.DO_NOTHING, db_constraint=False, **options)


class Identity(models.Model):
    """Finds a payment by one of its provider's ids."""

    key = models.UUIDField(primary_key=True)  # A digest of the source's name and the id.
    payment = payment_key(db_index=False, related_name="+")

    scoped_by = "payment"


class Term(models.Model):
    """Finds a payment from the search box."""

    pk = models.CompositePrimaryKey("term", "payment_id")
    term = models.TextField(db_collation="C")
    payment = payment_key(related_name="terms")

    scoped_by = "payment"


class LongPayment(models.Model):
    """A payment's `Abridgement`. Every batch that loads the payment writes it again, and deleting it loses nothing."""

    scoped_by = "payment"

    payment = models.OneToOneField(Payment, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="+")
    essence = models.UUIDField()
    event_ids = ArrayField(models.BigIntegerField())
    change_keys = ArrayField(models.UUIDField())
    likenesses = ArrayField(models.UUIDField())
    returned = models.DecimalField(max_digits=48, decimal_places=6)
    blocked = models.DecimalField(max_digits=48, decimal_places=6)

    @property
    def abridgement(self) -> Abridgement:
        keys, likenesses = (list(map(str, some)) for some in (self.change_keys, self.likenesses))
        return Abridgement(str(self.essence), self.event_ids, keys, likenesses, self.returned, self.blocked)


class Outcome(models.Model):
    """What the provider confirmed, recorded by hand. The latest overrules the events that its author saw."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="outcomes")
    state = word_field(State)  # Settled, failed, cancelled or expired.
    amount = money_field(null=True)
    fee = money_field(default=0)
    returned = money_field(default=0)
    at = models.DateTimeField()
    last_event_id = models.BigIntegerField()
    seen = models.JSONField(default=dict, db_default={})  # The events that its author saw: see `Recorded`.
    evidence = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "payment"

    @property
    def recorded(self) -> Recorded:
        seen = {int(pk): figures for pk, figures in self.seen.items()}
        return Recorded(State(self.state), self.amount, self.fee, self.returned, self.at, self.last_event_id, seen)


class Note(models.Model):
    """It stays on the row it was written on: a payment shows its own and those of the rows merged into it."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="notes")
    text = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "payment"
