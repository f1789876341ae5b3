from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q

from ingest.models.payments import money_field, payment_key, word_field
from ingest.models.sources import source_key
from ingest.rules import handling
from ingest.rules.changes import ChangeType, Origin
from ingest.rules.facts import Direction
from ingest.rules.movements import MovementKind

LATE = Q(day__gt=F("happened_on"))


class Change(models.Model):
    """One row of the journal: what is now known of a payment, less what was already said.

    A trigger refuses to alter or delete a row. So a change keeps its `payment` when that row is merged into another,
    and a payment's changes are its own and those of the rows merged into it.
    """

    source = source_key(related_name="changes")
    payment = payment_key(related_name="changes")
    key = models.UUIDField(unique=True)
    corrects = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    at = models.DateTimeField()
    recorded_at = models.DateTimeField()
    happened_on = models.DateField()  # The source's local day of `at`.
    day = models.DateField()  # The day that it is booked on: `happened_on`, or the first open day if that is closed.
    type = word_field(ChangeType)
    origin = word_field(Origin)
    # Its column of the statement, which for a correction is that of the change it amends. Null if no money moves.
    movement = word_field(MovementKind, null=True)
    direction = word_field(Direction)  # The payment's.
    external_id = models.TextField(null=True, db_collation="C")
    account = models.TextField()
    currency = models.CharField(max_length=3)
    amount = money_field()  # Positive into our balance.
    fee = money_field()
    net = money_field()
    blocked = money_field()  # Positive when a dispute blocks it, negative when it is released.
    stored_payment = models.TextField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(net=F("amount") - F("fee")), name="change_net")]
        indexes = [
            models.Index(fields=["source", "id"], name="change_source"),
            models.Index(fields=["source", "day", "id"], name="change_day"),
            models.Index(fields=["day", "id"], name="change_order"),
            # What finance looks for among the many ordinary changes. A shared index would be read whole for each.
            models.Index(fields=["day", "id"], name="change_late", condition=LATE),
            models.Index(fields=["day", "id"], name="change_blocked", condition=~Q(blocked=0)),
            models.Index(
                fields=["origin", "day", "id"], name="change_origin", condition=~Q(origin=Origin.WEBHOOK.value)
            ),
            models.Index(
                fields=["type", "day", "id"],
                name="change_type",
                condition=~Q(type__in=[ChangeType.PENDING.value, ChangeType.SETTLED.value]),
            ),
            models.Index(
                fields=["day", "id"],
                name="change_back",
                condition=Q(movement__in=[MovementKind.RETURN.value, MovementKind.REVERSAL.value]),
            ),
            models.Index(fields=["external_id"], name="change_external_id"),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    def public(self, source: str, idempotency_key: str = "", attempt: int = 1) -> handling.Change:
        """As handlers, forwards and the API get it. `source` is its source's name."""
        return handling.Change(
            id=self.pk,
            key=str(self.key),
            type=self.type,
            origin=self.origin,
            source=source,
            payment_id=self.payment_id,
            external_id=self.external_id,
            currency=self.currency,
            amount=handling.tidy(self.amount),
            fee=handling.tidy(self.fee),
            net=handling.tidy(self.net),
            blocked=handling.tidy(self.blocked),
            at=self.at,
            day=self.day,
            recorded_at=self.recorded_at,
            corrects=self.corrects_id,
            payment=handling.unpack_payment(self.stored_payment, self.payment_id, source),
            idempotency_key=idempotency_key,
            attempt=attempt,
        )


class BookCheck(models.Model):
    """One row: how far the daily check of the journal has got, and what it found."""

    after_id = models.BigIntegerField(default=0)  # The last payment that the check under way has reached.
    finished_at = models.DateTimeField(null=True)
    payment_ids = ArrayField(models.BigIntegerField(), default=list)  # Those that disagree with their changes.

    scoped_by = "hidden"
