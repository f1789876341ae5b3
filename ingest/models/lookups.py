"""Asking a provider's API: how to reach it, the questions put to it, and which days were checked against it."""

import json
from enum import StrEnum, auto
from functools import cached_property
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models import Q

from ingest.models.encryption import EncryptedTextField
from ingest.models.payments import Payment, payment_key, word_field
from ingest.models.sources import Source
from ingest.rules.facts import State
from ingest.rules.providers.api import Api, Credentials, Period
from ingest.rules.troubles import Trouble

UNFINISHED = Q(finished_at=None)


class Answer(StrEnum):
    NEWS = auto()
    KNOWN = auto()
    UNCLEAR = auto()  # The provider has a row, which could not be read.
    UNKNOWN = auto()
    UNASKABLE = auto()  # The API takes none of the ids that are known.


class ApiAccess(models.Model):
    """A source's address and credentials at its provider's API, and how calls to it are going."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="api_access")
    url = models.TextField()
    secrets = EncryptedTextField()  # The credentials, as JSON.
    token = EncryptedTextField(null=True)
    token_until = models.DateTimeField(null=True)
    set_at = models.DateTimeField()

    calls = models.IntegerField(default=0)  # Against the budget, since `calls_since`.
    calls_since = models.DateTimeField(null=True)
    held_until = models.DateTimeField(null=True)  # By a Retry-After. It holds back every call.
    resting_until = models.DateTimeField(null=True)  # After a failure. It holds back what nobody is waiting for.

    answered_at = models.DateTimeField(null=True)
    trouble = word_field(Trouble, null=True)
    trouble_number = models.IntegerField(null=True)
    failing_since = models.DateTimeField(null=True)
    failures = models.IntegerField(default=0)  # In a row.

    def __str__(self) -> str:
        return str(self.source)

    @cached_property
    def credentials(self) -> Credentials:
        return json.loads(self.secrets)

    @cached_property
    def api(self) -> Api | None:
        """None if the provider is no longer installed."""
        api = self.source.rules.api
        return api and api.using(self.credentials)


class Job(models.Model):
    """Work that calls a provider, a step at a time. Whoever takes a step first moves `due_at` on, as a lease."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="%(class)ss")
    requested_by = models.CharField(max_length=200, null=True)  # Null if Recibo started it by itself.
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    tries = models.IntegerField(default=0)  # Failed ones, of the step at hand.
    finished_at = models.DateTimeField(null=True)
    trouble = word_field(Trouble, null=True)  # Why it failed or, while it is unfinished, why it waits.
    trouble_number = models.IntegerField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"#{self.pk}"


class Lookup(Job):
    """One question about one payment. One that Recibo asks by itself is used again for each repetition."""

    payment = payment_key(null=True, related_name="lookups")
    external_id = models.TextField(default="", db_collation="C")
    end_to_end_id = models.TextField(default="")
    transaction_id = models.TextField(default="")
    direction = models.CharField(max_length=3, default="")
    answer = word_field(Answer, null=True)
    state = word_field(State, null=True)  # That the provider gave.
    found = models.JSONField(default=list)  # The ids of the payments that the provider told of.
    times = models.IntegerField(default=0)  # How often it has been asked.
    again_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], name="lookup_due", condition=UNFINISHED),
            models.Index(fields=["external_id"], name="lookup_external_id"),
            models.Index(fields=["end_to_end_id"], name="lookup_end_to_end_id"),
            models.Index(fields=["finished_at"], name="lookup_finished"),
        ]


class Sweep(Job):
    """A period being compared with the provider's lists, a few days at a time."""

    first_day = models.DateField()
    last_day = models.DateField()
    time_zone = models.CharField(max_length=64)
    next_day = models.DateField()  # The days before it are done.
    progress = models.JSONField(null=True)  # Within the days at hand: see `ingest.rules.sweeping.Progress`.
    pages = models.IntegerField(default=0)
    listed = models.IntegerField(default=0)
    missed = models.IntegerField(default=0)
    unclear = models.IntegerField(default=0)
    absent = models.IntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["due_at"], name="sweep_due", condition=UNFINISHED)]

    @property
    def period(self) -> Period:
        return Period(self.first_day, self.last_day, ZoneInfo(self.time_zone))

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def days_done(self) -> int:
        return (self.next_day - self.first_day).days


class SweptPage(models.Model):
    """What one page held, kept until its days are done."""

    scoped_by = "sweep"

    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="swept_pages")
    query = models.IntegerField()
    reading = models.IntegerField()
    digest = models.UUIDField()  # Of its rows' ids.
    rows = models.JSONField()  # For each: a digest of its id, its day if that is one of those at hand, and if unclear.
    payment_ids = models.JSONField()


class CheckedDay(models.Model):
    """What sweeps have found of one day. It has no `checked_at` until its whole list is read, after it has ended."""

    source = models.ForeignKey(Source, models.CASCADE, db_index=False, related_name="checked_days")
    time_zone = models.CharField(max_length=64)  # In another zone, the same date is other hours.
    day = models.DateField()
    checked_at = models.DateTimeField(null=True)
    gaps = models.JSONField(default=list)  # What the API could not list then.
    listed = models.IntegerField(default=0)
    unclear = models.IntegerField(default=0)
    missed = models.IntegerField(default=0)  # By all sweeps together.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "time_zone", "day"], name="checked_day_once")]


class Absence(models.Model):
    """A payment that settled by our records, and that its provider does not know, or knows only as open."""

    scoped_by = "payment"

    payment = models.OneToOneField(
        Payment, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="absence"
    )
    found_at = models.DateTimeField()
