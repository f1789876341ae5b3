from django.conf import settings
from django.db import models
from django.db.models import Q

from ingest.models.payments import Outcome, Payment, money_field, word_field
from ingest.rules.facts import State

WAITING = Q(decided_at=None)


class Proposal(models.Model):
    """An outcome by hand that contradicts the provider. It changes nothing until a second person approves it."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="+")
    state = word_field(State)
    amount = money_field(null=True)
    fee = money_field(default=0)
    returned = money_field(default=0)
    at = models.DateTimeField()
    version = models.CharField(max_length=16)  # Of the events and outcomes that its author saw.
    evidence = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    outcome = models.OneToOneField(Outcome, models.PROTECT, null=True, related_name="proposal")  # Once approved.

    scoped_by = "payment"

    class Meta:
        indexes = [models.Index(fields=["payment"], name="proposal_waiting", condition=WAITING)]
