"""The provider's side of a reconciliation: payments as they stood at the end of its period."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet

from ingest.models.payments import Movement, Payment
from ingest.models.sources import Source
from ingest.rules.facts import MIRRORS, Flag
from ingest.rules.lifecycle import MovementKind
from ingest.rules.matching import PaymentSnapshot
from ingest.rules.money import ZERO

COLUMNS = ("id", "source_id", "external_id", "currency", "state", "net", "settled_at")
MOVING = (MovementKind.SETTLEMENT, MovementKind.REVERSAL, MovementKind.RETURN)


def payments_of(sources: Sequence[Source]) -> QuerySet[Payment]:
    return Payment.objects.filter(source__in=sources).exclude(kind__in=MIRRORS)


def within(field: str, sources: Iterable[Source], first: date | None, last: date | None) -> Q:
    """Rows of these sources whose time falls in these days, each in its own source's zone."""
    found = Q(pk__in=[])
    for source in sources:
        zone, bounds = ZoneInfo(source.time_zone), Q(source=source, **{f"{field}__isnull": False})
        if first:
            bounds &= Q(**{f"{field}__gte": datetime.combine(first, time.min, zone)})
        if last:
            bounds &= Q(**{f"{field}__lte": datetime.combine(last, time.max, zone)})
        found |= bounds
    return found


class Snapshots:
    """Looks payments up a batch at a time. Movements after the day `until` are left out."""

    def __init__(self, sources: Sequence[Source], until: date | None) -> None:
        self.sources = sources
        self.zones = {source.pk: ZoneInfo(source.time_zone) for source in sources}
        self.until = until or date.max

    def find(self, *conditions: Q) -> QuerySet[Payment, Any]:
        return payments_of(self.sources).filter(*conditions).values_list(*COLUMNS, named=True)

    def maybe_settled(self, first: date | None, last: date | None) -> Iterator[Any]:
        """By external_id and currency. A reversed payment may have stood settled at the end of the period."""
        was_reversed = Q(flags__contains=[Flag.REVERSED])
        found = self.find(within("settled_at", self.sources, first, last) | was_reversed)
        return found.order_by("external_id", "currency", "id").iterator()

    def of(self, payments: Sequence[Any]) -> dict[int, PaymentSnapshot]:
        movements = defaultdict(list)
        for payment_id, *movement in (
            Movement.objects.filter(payment_id__any=[payment.id for payment in payments], kind__in=MOVING)
            .order_by("at", "id")
            .values_list("payment_id", "kind", "at", "fee", "net")
        ):
            movements[payment_id].append(movement)
        return {payment.id: self._attempt(payment, movements[payment.id]) for payment in payments}

    def _attempt(self, payment: Any, movements: list[Any]) -> PaymentSnapshot:
        zone = self.zones[payment.source_id]
        if payment.net is None and payment.settled_at:  # It has no movements, since their size is unknown.
            movements = [(MovementKind.SETTLEMENT, payment.settled_at, ZERO, ZERO)]
        settled_on, settles_later = None, False
        gross = returns = fees = ZERO
        for kind, at, fee, net in movements:
            day = at.astimezone(zone).date()
            if day > self.until:
                settles_later |= kind == MovementKind.SETTLEMENT
            elif kind == MovementKind.RETURN:
                returns += net
            else:
                settled_on = day if kind == MovementKind.SETTLEMENT else None
                gross += net + fee
                fees += fee
        return PaymentSnapshot(
            payment.id, payment.currency, payment.state, payment.net, settled_on, settles_later, gross, returns, fees
        )
