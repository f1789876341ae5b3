"""The payments that need a person. Each query stays on an index of open, disputed, flagged or unknown payments."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Case, DateTimeField, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Cast, Coalesce, Concat

from ingest.actions.paid_many_times import covering
from ingest.models.bulk import ExistsByRow
from ingest.models.payments import Payment
from ingest.models.proposals import WAITING, Proposal
from ingest.providers import PROVIDERS
from ingest.rules.disputes import USUAL_DEFENCE
from ingest.rules.facts import MIRRORS, Dispute, Flag, Kind, State

DEADLINE = Coalesce("deadline", F("disputed_at") + USUAL_DEFENCE, "changed_at", output_field=DateTimeField())
MOST_COUNTED = 100

# One probe for each reference, however often it was paid. The flag is spelt as in the index's condition.
_NEXT = """
    SELECT external_id, source_id, kind, id FROM ingest_payment
    WHERE standing AND flags @> ARRAY['paid_twice']::varchar(24)[] AND {}
    ORDER BY external_id, source_id, kind, id LIMIT 1
"""
_FIRSTS = f"""
WITH RECURSIVE found AS (
    ({_NEXT.format("true")})
    UNION ALL
    SELECT next.* FROM found, LATERAL (
        {_NEXT.format("(external_id, source_id, kind) > (found.external_id, found.source_id, found.kind)")}
    ) AS next
)
SELECT id FROM found
"""


def mark_of(*fields: str) -> Concat:
    return Concat(*(part for name in fields for part in (F(name), Value("|"))), output_field=TextField())


def disputed(now: datetime) -> QuerySet[Payment]:
    return Payment.objects.filter(dispute=Dispute.OPEN)


def queued(now: datetime) -> QuerySet[Payment]:
    return _payouts(State.QUEUED, now).filter(changed_at__lt=now - timedelta(minutes=settings.RECIBO_QUEUED_MINUTES))


def held(now: datetime) -> QuerySet[Payment]:
    return _payouts(State.HELD, now).filter(changed_at__lt=now - timedelta(minutes=settings.RECIBO_HELD_MINUTES))


def processing(now: datetime) -> QuerySet[Payment]:
    """A PIX settles in seconds. Other payouts may wait for the next banking day."""
    return _payouts(State.PROCESSING, now).filter(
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
    marks = covering(OuterRef("source"), OuterRef("kind"), OuterRef("external_id"))
    return _flagged(Flag.PAID_TWICE).filter(pk=_namesakes()[:1]).exclude(ExistsByRow(marks))


def firsts_paid_twice() -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(_FIRSTS.strip())
        return [pk for (pk,) in cursor]


def times_paid() -> Case:
    """Counting stops at MOST_COUNTED. The last payment's id then shows that there are more."""
    count = Subquery(_namesakes()[:MOST_COUNTED], template="(SELECT count(*) FROM (%(subquery)s) AS counted)")
    many = Concat(Value(f"{MOST_COUNTED}+ "), Subquery(_namesakes().reverse()[:1]), output_field=TextField())
    return Case(When(Exists(_namesakes()[MOST_COUNTED:]), then=many), default=Cast(count, TextField()))


def _namesakes() -> QuerySet[Payment, Any]:
    """The range keeps this on their own index, also when most payments share one id."""
    name = OuterRef("external_id")
    same = _flagged(Flag.PAID_TWICE).filter(external_id=name, source=OuterRef("source"))
    return same.filter(kind__gte=OuterRef("kind"), kind__lte=OuterRef("kind")).order_by("kind", "pk").values("pk")


def _payouts(state: State, now: datetime) -> QuerySet[Payment]:
    """Leaves out those that their provider says may take this long."""
    payouts = Payment.objects.filter(state=state, kind=Kind.PAYOUT)
    for provider in PROVIDERS.values():
        if patience := provider.patience.get((Kind.PAYOUT, state)):
            payouts = payouts.exclude(source__provider=provider.name, changed_at__gte=now - patience)
    return payouts


def _flagged(flag: Flag) -> QuerySet[Payment]:
    return Payment.objects.filter(flags__contains=[flag])
