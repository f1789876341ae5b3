"""The payments that need a person. Each query stays on an index of open, disputed, flagged or unknown payments."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, DateTimeField, F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat

from ingest.models.bulk import ExistsByRow
from ingest.models.payments import Payment
from ingest.models.proposals import WAITING, Proposal
from ingest.rules.disputes import USUAL_DEFENCE
from ingest.rules.facts import MIRRORS, Dispute, Flag, Kind, State

DEADLINE = Coalesce("deadline", F("disputed_at") + USUAL_DEFENCE, "changed_at", output_field=DateTimeField())


def mark_of(*fields: str) -> Concat:
    return Concat(*(part for name in fields for part in (F(name), Value("|"))), output_field=TextField())


def disputed(now: datetime) -> QuerySet[Payment]:
    return Payment.objects.filter(dispute=Dispute.OPEN)


def queued(now: datetime) -> QuerySet[Payment]:
    return _payouts(State.QUEUED).filter(changed_at__lt=now - timedelta(minutes=settings.RECIBO_QUEUED_MINUTES))


def held(now: datetime) -> QuerySet[Payment]:
    return _payouts(State.HELD).filter(changed_at__lt=now - timedelta(minutes=settings.RECIBO_HELD_MINUTES))


def processing(now: datetime) -> QuerySet[Payment]:
    """A PIX settles in seconds. Other payouts may wait for the next banking day."""
    return _payouts(State.PROCESSING).filter(
        Q(currency="BRL", changed_at__lt=now - timedelta(minutes=settings.RECIBO_PROCESSING_MINUTES))
        | Q(changed_at__lt=now - timedelta(hours=settings.RECIBO_TRANSFER_HOURS))
    )


def in_conflict(now: datetime) -> QuerySet[Payment]:
    return Payment.objects.filter(state=State.CONFLICT)


def awaiting_approval(now: datetime) -> QuerySet[Payment]:
    current = Proposal.objects.filter(WAITING).values_list(Coalesce("payment__merged_into", "payment"), flat=True)
    return Payment.objects.filter(id__any=list(current))


def of_unknown_net(now: datetime) -> QuerySet[Payment]:
    return Payment.objects.filter(net=None).exclude(state=State.CONFLICT).exclude(kind__in=MIRRORS)


def reversed_(now: datetime) -> QuerySet[Payment]:
    return _flagged(Flag.REVERSED).exclude(kind__in=MIRRORS)


def unconfirmed(now: datetime) -> QuerySet[Payment]:
    return _flagged(Flag.UNCONFIRMED)


def paid_twice(now: datetime) -> QuerySet[Payment]:
    """Only the first of the payments that share an external_id, so that they make one item."""
    return _flagged(Flag.PAID_TWICE).exclude(ExistsByRow(_same_external_id().filter(pk__lt=OuterRef("pk"))))


def times_paid() -> Subquery:
    return Subquery(_same_external_id().values("external_id").annotate(times=Count("*")).values("times"))


def _same_external_id() -> QuerySet[Payment]:
    return Payment.objects.filter(
        flags__contains=[Flag.PAID_TWICE],
        external_id=OuterRef("external_id"),
        source=OuterRef("source"),
        kind=OuterRef("kind"),
    )


def _payouts(state: State) -> QuerySet[Payment]:
    return Payment.objects.filter(state=state, kind=Kind.PAYOUT)


def _flagged(flag: Flag) -> QuerySet[Payment]:
    return Payment.objects.filter(flags__contains=[flag])
