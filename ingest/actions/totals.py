from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from ingest.models.payments import Payment
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction


def totals_by_currency(payments: QuerySet[Payment]) -> QuerySet[Payment, Any]:
    """What these payments add up to over their whole lives. Mirrors of other payments are left out."""
    paid = Q(state__in=PAID, net__isnull=False)
    rows = (
        payments.exclude(kind__in=MIRRORS)
        .values("currency")
        .annotate(
            count=Count("*"),
            gross_in=Sum("amount", filter=paid & Q(direction=Direction.IN), default=0),
            gross_out=Sum("amount", filter=paid & Q(direction=Direction.OUT), default=0),
            fees=Sum("fee", filter=paid, default=0),
            returned_in=Sum("returned", filter=paid & Q(direction=Direction.OUT), default=0),
            returned_out=Sum("returned", filter=paid & Q(direction=Direction.IN), default=0),
            open=Sum("amount", filter=Q(state__in=OPEN), default=0),
            balance=Sum("net", default=0),
            unknown=Count("id", filter=Q(net=None)),
        )
    )
    return rows.order_by("currency")
