from django.db import models

from ingest.models.sources import Secret, source_key
from ingest.rules.signatures import Verdict

VERDICTS = [(verdict.value, verdict.value) for verdict in Verdict]


class Delivery(models.Model):
    """One HTTP request. Updating its row rewrites its body, so what changes is kept beside it."""

    source = source_key(related_name="deliveries")
    received_at = models.DateTimeField()
    address = models.GenericIPAddressField(null=True)
    headers = models.JSONField()  # By name in lower case.
    body = models.BinaryField()
    verdict = models.CharField(max_length=16, choices=VERDICTS)
    first_verdict = models.CharField(max_length=16, choices=VERDICTS, default="", db_default="")  # If it changed.
    secret = models.ForeignKey(Secret, models.DO_NOTHING, null=True, db_constraint=False, db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["received_at", "id"], name="delivery_time"),
            models.Index(fields=["source", "received_at", "id"], name="delivery_source"),
            models.Index(
                fields=["verdict", "received_at", "id"],
                name="delivery_refused",
                condition=~models.Q(verdict="verified"),
            ),
        ]


class Unread(models.Model):
    """Marks a verified delivery until the inbox has read it. Commits land out of order, so no highest id can."""

    delivery = models.OneToOneField(Delivery, models.DO_NOTHING, primary_key=True, db_constraint=False)
    source = source_key(related_name="+")

    class Meta:
        indexes = [models.Index(fields=["source", "delivery"], name="unread_source")]


class Tally(models.Model):
    """A source's deliveries in one hour, by verdict. The inbox counts the verified ones as it reads them."""

    source = source_key(related_name="tallies")
    hour = models.DateTimeField()
    verdict = models.CharField(max_length=16, choices=VERDICTS)
    deliveries = models.BigIntegerField(default=0, db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["hour", "source", "verdict"], name="tally_once")]
