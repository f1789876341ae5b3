"""Running sums of payments and movements, so that a page of totals costs the same however busy the days were."""

from datetime import UTC, datetime
from typing import Any

from django.db import models
from django.db.models.functions import MD5

from ingest.models.payments import word_field
from ingest.models.sources import source_key
from ingest.rules.facts import Direction, Kind, State
from ingest.rules.movements import MovementKind

# A payment tally's days begin at Brasília's midnight, so most readers' days are whole ones. Stored rows depend on it.
DAY_ORIGIN = datetime(2000, 1, 1, 3, tzinfo=UTC)


def _sum_field(**options: Any) -> Any:
    return models.DecimalField(max_digits=48, decimal_places=6, **options)


class MoneyTally(models.Model):
    """A source's changes in a quarter of an hour. Every time zone's day is a whole number of these."""

    source = source_key(related_name="+")
    quarter = models.DateTimeField()
    currency = models.CharField(max_length=3)
    kind = word_field(MovementKind)
    direction = word_field(Direction)
    movements = models.BigIntegerField()
    amount = _sum_field()
    fee = _sum_field()
    net = _sum_field()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["quarter", "source", "currency", "kind", "direction"], name="money_tally_once"
            )
        ]


class PayoutTally(models.Model):
    """The payouts that a source began in one hour, as they stand now."""

    source = source_key(related_name="+")
    hour = models.DateTimeField()
    state = word_field(State)
    band = models.SmallIntegerField()
    reason = models.TextField()  # Of those that failed.
    payouts = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint("hour", "source", "state", "band", MD5("reason"), name="payout_tally_once")
        ]


class ChangeTally(models.Model):
    """A source's changes of one day that are alike. It has a change's names, so the same filters and figures apply."""

    source = source_key(related_name="+")
    day = models.DateField()
    happened_on = models.DateField()
    account = models.TextField()
    currency = models.CharField(max_length=3)
    type = models.CharField(max_length=24)
    origin = models.CharField(max_length=24)
    movement = models.CharField(max_length=24, null=True)
    direction = word_field(Direction)
    # Figures choose changes by these signs, which a sum must therefore keep.
    fee_sign = models.SmallIntegerField()
    blocked_sign = models.SmallIntegerField()
    changes = models.BigIntegerField()
    amount = _sum_field()
    fee = _sum_field()
    net = _sum_field()
    blocked = _sum_field()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                *("day", "source", "happened_on", MD5("account"), "currency", "type", "origin", "movement"),
                *("direction", "fee_sign", "blocked_sign"),
                name="change_tally_once",
                nulls_distinct=False,
            )
        ]


class PaymentTally(models.Model):
    """The payments that a source began in one day, as they stand now."""

    source = source_key(related_name="+")
    day = models.DateTimeField()  # Its start: see DAY_ORIGIN.
    kind = word_field(Kind)
    direction = word_field(Direction)
    state = word_field(State)
    currency = models.CharField(max_length=3)
    has_net = models.BooleanField()
    payments = models.BigIntegerField()
    amount = _sum_field()
    fee = _sum_field()
    returned = _sum_field()
    net = _sum_field(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["day", "source", "kind", "direction", "state", "currency", "has_net"], name="payment_tally_once"
            )
        ]
