from django.db import models

from ingest.models.payments import word_field
from ingest.models.sources import Source
from ingest.rules.facts import Kind


class PaidManyTimes(models.Model):
    """An admin's word that several payments under one external_id are no mistake, as with a static QR code."""

    source = models.ForeignKey(Source, models.CASCADE, db_index=False, related_name="paid_many_times")
    kind = word_field(Kind)
    external_id = models.TextField(db_collation="C")  # Empty: every one of the source's.
    in_force = models.BooleanField(default=True)  # A withdrawn mark stays until its payments are flagged again.
    after_id = models.BigIntegerField(null=True)  # The last payment whose flag follows it. Null once all do.
    author = models.CharField(max_length=200)
    marked_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "external_id", "kind"], name="paid_many_times_once")]

    def __str__(self) -> str:
        return f"#{self.pk}"
