"""Running sums of payments and movements, so that the overview costs the same however busy the day was."""

from typing import Any

from django.db import models
from django.db.models.functions import MD5

from ingest.models.payments import word_field
from ingest.models.sources import source_key
from ingest.rules.facts import Direction, State
from ingest.rules.movements import MovementKind


def _sum_field() -> Any:
    return models.DecimalField(max_digits=48, decimal_places=6)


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
