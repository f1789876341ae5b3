from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from django.contrib.postgres.expressions import ArraySubquery
from django.contrib.postgres.indexes import HashIndex
from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, Value, When
from django.db.models.functions import Coalesce

from ingest.models.bulk import ExistsByRow
from ingest.models.deliveries import NOT_WEBHOOK, Delivery
from ingest.models.origins import origin_field, stored_origin
from ingest.models.payments import Identity, Payment, payment_key, word_field
from ingest.models.runs import GIVEN_UP, OF_EVENTS, UNFINISHED, Run
from ingest.models.sources import Source, source_key
from ingest.rules import content
from ingest.rules.batch import PlacedEvent
from ingest.rules.duplicates import Duplicate
from ingest.rules.facts import Facts
from ingest.rules.origins import Origin

FEW_FAILURES = 10_000
_EVENT_ID_HASH = models.Func("provider_event_id", 0, function="hashtextextended", output_field=models.BigIntegerField())
_IN_COLUMNS = ("type", "provider_status", "external_id", "origin")  # Facts that `stored_facts` need not repeat.


class Status(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    DONE = "done"
    UNREADABLE = "unreadable"


def _statuses(any_of: type[Exists] = Exists) -> dict[str, Q]:
    """An event's status is worked out from its runs, so the two can never disagree."""
    pending = Q(any_of(Run.objects.filter(UNFINISHED, event=OuterRef("pk"))))
    failed = Q(any_of(Run.objects.filter(GIVEN_UP, event=OuterRef("pk"))))
    return {
        Status.UNREADABLE: Q(type=""),
        Status.PENDING: pending,
        Status.FAILED: failed & ~pending,
        Status.DONE: ~Q(type="") & ~pending & ~failed,
    }


class Events(models.QuerySet["Event"]):
    def with_status(self) -> Self:
        # PostgreSQL would answer a plain EXISTS here by reading every failed run, however short the page.
        tests = _statuses(ExistsByRow)
        return self.annotate(status=Case(*(When(test, then=Value(str(word))) for word, test in tests.items())))

    def in_status(self, status: str) -> Self:
        if status == Status.FAILED:  # Few failures are quicker to sort than to find by walking the events.
            ids = list(Run.objects.filter(GIVEN_UP, OF_EVENTS).values_list("event_id", flat=True)[: FEW_FAILURES + 1])
            if len(ids) <= FEW_FAILURES:
                return self.filter(~_statuses()[Status.PENDING], id__any=ids)
        return self.filter(_statuses()[status])

    def trace(self, payment: Payment) -> Self:
        """The payment's events and those of the request for money that it answers, in order of arrival."""
        request = Identity.objects.filter(key=payment.answers).first() if payment.answers else None
        own = Q(payment=payment)
        return self.filter(own | Q(request_id=request.payment_id) if request else own).order_by("id")


class Event(models.Model):
    """One thing that happened, however often it was delivered. Its payload is its first delivery's body, or part."""

    # Assigned once.
    source = source_key(related_name="events")
    delivery = models.ForeignKey(Delivery, models.PROTECT, db_constraint=False, db_index=False, related_name="+")
    received_at = models.DateTimeField()
    fingerprint = models.UUIDField()  # A digest of the source's name and the content.
    provider_event_id = models.TextField(null=True, db_collation="C")
    movement_key = models.UUIDField(null=True)
    part = models.BinaryField(null=True)  # Its own JSON, if the provider split the body.
    origin = origin_field()  # Its delivery's. A webhook that repeats an imported event becomes its delivery.
    erased_at = models.DateTimeField(null=True)  # When personal data was erased from it.

    # Read from the body, and again by a rebuild.
    type = models.TextField()  # Empty if it is unreadable.
    known = models.BooleanField(default=True)  # Whether the provider documents the type.
    provider_status = models.TextField(null=True)
    problem = models.TextField(null=True)
    external_id = models.TextField(null=True, db_collation="C")
    stored_facts = models.JSONField()
    payment = payment_key(null=True, db_index=False, related_name="events")
    request = payment_key(null=True, db_index=False, related_name="+")  # Of a request's event: the request's own row.

    objects = Events.as_manager()

    FACT_FIELDS = ("stored_facts", *_IN_COLUMNS)

    class Meta:
        # The provider's event id is indexed by its hash, here and below, which takes half the disk.
        constraints = [models.UniqueConstraint("fingerprint", _EVENT_ID_HASH, name="event_once", nulls_distinct=False)]
        indexes = [
            models.Index(fields=["received_at", "id"], name="event_time"),
            models.Index(fields=["source", "received_at", "id"], name="event_source"),
            models.Index(fields=["type", "received_at", "id"], name="event_type"),
            models.Index(fields=["provider_status", "received_at", "id"], name="event_provider_status"),
            models.Index(fields=["type", "provider_status", "source"], name="event_filters"),  # As payment_filters.
            models.Index(fields=["external_id"], name="event_external_id"),
            models.Index(fields=["payment"], name="event_payment"),
            HashIndex(fields=["provider_event_id"], name="event_provider_id"),
            models.Index(
                fields=["source", "problem", "id"],
                name="event_problem",
                condition=Q(problem__isnull=False) & ~Q(type=""),
            ),
            models.Index(fields=["origin", "received_at", "id"], name="event_origin", condition=NOT_WEBHOOK),
            models.Index(fields=["request"], name="event_request", condition=Q(request__isnull=False)),
            models.Index(
                fields=["received_at", "id"], name="event_odd", condition=Q(problem__isnull=False) | Q(known=False)
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @cached_property
    def facts(self) -> Facts:
        return self.facts_from(*(getattr(self, name) for name in self.FACT_FIELDS))

    @staticmethod
    def facts_from(stored: dict[str, Any], *columns: str | None) -> Facts:
        """From the values of `FACT_FIELDS`."""
        return Facts.from_json(stored | {name: one for name, one in zip(_IN_COLUMNS, columns, strict=True) if one})

    @property
    def entry(self) -> PlacedEvent:
        key = str(self.movement_key) if self.movement_key else None
        return PlacedEvent(self.pk, self.facts, self.received_at, key, self.payment_id, self.request_id)

    @staticmethod
    def placement(event: PlacedEvent) -> dict[str, Any]:
        return {"payment_id": event.payment_id, "request_id": event.request_id, "movement_key": event.movement_key}

    @staticmethod
    def columns(source: Source, facts: Facts) -> dict[str, Any]:
        """The columns that are read from the body."""
        return {
            "type": facts.type,
            "known": Event.is_known(source, facts),
            "provider_status": facts.provider_status or None,
            "problem": facts.problem or None,
            "external_id": facts.external_id or None,
            "origin": stored_origin(facts.origin),
            "stored_facts": facts.to_json(without=_IN_COLUMNS),
        }

    @staticmethod
    def is_known(source: Source, facts: Facts) -> bool:
        return facts.origin in (Origin.HAND, Origin.LOOKUP) or source.rules.knows(facts.type)

    @property
    def body(self) -> bytes:
        return bytes(self.delivery.body if self.part is None else self.part)

    @cached_property
    def payload(self) -> dict[str, Any] | None:
        return content.payload(self.body)

    def idempotency_key(self, handler: str) -> str:
        """It depends on no row's id, so it is the same even if the event is delivered again after a restore."""
        return content.digest("run", str(self.fingerprint), self.provider_event_id or "", handler)


def origins_of_payment() -> ArraySubquery:
    """For a query of payments: the origins of each one's events."""
    named = Coalesce("origin", Value(Origin.WEBHOOK.value), output_field=models.CharField())
    events = Event.objects.filter(payment=OuterRef("pk")).annotate(name=named)
    return ArraySubquery(events.order_by("name").values("name").distinct())


DOUBTFUL = Q(duplicate__in=[Duplicate.OTHER_CONTENT.value, Duplicate.OTHER_ID.value])


class Reading(models.Model):
    """Which event a verified delivery turned out to be: the first, if it holds several."""

    delivery = models.OneToOneField(Delivery, models.PROTECT, primary_key=True, db_constraint=False)
    event = models.ForeignKey(Event, models.PROTECT, db_constraint=False, related_name="+")
    duplicate = word_field(Duplicate, null=True)

    scoped_by = "event"

    class Meta:
        indexes = [models.Index(fields=["delivery"], name="reading_doubtful", condition=DOUBTFUL)]


class FurtherReading(models.Model):
    """The same for its other events. They have a table of their own, so that an ordinary reading stays narrow."""

    delivery = models.ForeignKey(Delivery, models.PROTECT, db_constraint=False, db_index=False, related_name="+")
    position = models.SmallIntegerField()  # From 1.
    event = models.ForeignKey(Event, models.PROTECT, db_constraint=False, related_name="+")
    duplicate = word_field(Duplicate, null=True)

    scoped_by = "delivery"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["delivery", "position"], name="further_reading_once")]
        indexes = [models.Index(fields=["delivery"], name="further_reading_doubtful", condition=DOUBTFUL)]


class AnyReading(models.Model):
    """A view of both tables, to read from."""

    delivery = models.ForeignKey(Delivery, models.DO_NOTHING, db_constraint=False, related_name="readings")
    position = models.SmallIntegerField()
    event = models.ForeignKey(Event, models.DO_NOTHING, db_constraint=False, related_name="readings")
    duplicate = word_field(Duplicate, null=True)

    scoped_by = "delivery"

    class Meta:
        managed = False


class Rebuild(models.Model):
    """A source's events being read again, oldest first."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="rebuilds")
    total = models.BigIntegerField()
    done = models.BigIntegerField(default=0)
    skipped = models.BigIntegerField(default=0, db_default=0)  # Of those done: they raised, and stay as they were.
    after_event_id = models.BigIntegerField(default=0)
    last_event_id = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    @property
    def read_again(self) -> int:
        return self.done - self.skipped
