from django.db import models
from django.db.models import Q

from ingest.models.payments import money_field, word_field
from ingest.models.sources import Source
from ingest.rules.facts import Kind
from ingest.rules.fees import Terms


class Closing(models.Model):
    """A source's days, closed by a person. The latest that is not reopened gives `Source.closed_through`."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="closings")
    first_day = models.DateField()
    through = models.DateField()
    author = models.CharField(max_length=200)
    reason = models.TextField()
    closed_at = models.DateTimeField()
    loose_ends = models.JSONField(default=dict)  # How many of each kind were still open.
    unknown_payments = models.JSONField(default=list)  # The id and day of each payment whose net was not known.
    reopened_at = models.DateTimeField(null=True)
    reopened_by = models.CharField(max_length=200, default="")
    reopening_reason = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "through"], name="closing_once", condition=Q(reopened_at=None))
        ]

    def __str__(self) -> str:
        return f"{self.source} {self.through}"


class ContractFee(models.Model):
    """What a source's contract charges for one kind of payment, in its provider's currency, until a later row."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="contract_fees")
    kind = word_field(Kind)
    since = models.DateField()
    fixed = money_field()
    percent = money_field()
    least = money_field(null=True)
    most = money_field(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "kind", "since"], name="contract_fee_once")]

    def __str__(self) -> str:
        return f"{self.source} {self.kind} {self.since}"

    @property
    def terms(self) -> Terms:
        return Terms(self.fixed, self.percent, self.least, self.most)
