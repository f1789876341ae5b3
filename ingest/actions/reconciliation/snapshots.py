"""The provider's side of a reconciliation, read from the journal."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Coalesce

from ingest.models.changes import Change
from ingest.models.payments import Payment
from ingest.models.reconciliations import ManualMatch
from ingest.models.sources import Source
from ingest.rules import subjects
from ingest.rules.facts import MIRRORS
from ingest.rules.snapshots import MOVING, PaymentSnapshot, Period


def payments_of(sources: Sequence[Source]) -> QuerySet[Payment]:
    return Payment.objects.filter(source__in=sources).exclude(kind__in=MIRRORS)


def manual_matches_of(sources: Sequence[Source]) -> Iterator[tuple[Payment, str]]:
    """Each linked payment, or the one that it has since joined, with the ledger's name for it."""
    for link in ManualMatch.objects.filter(payment__source__in=sources).select_related("payment").order_by("id"):
        payment = link.payment
        while payment.merged_into:
            payment = payment.merged_into
        yield payment, link.external_id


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
    """Looks payments up by subject, a batch at a time. `links` gives the subjects of those linked by hand."""

    def __init__(self, sources: Sequence[Source], period: Period, links: Mapping[int, str]) -> None:
        self.sources, self.period, self.links = sources, period, links
        self.zones = {source.pk: ZoneInfo(source.time_zone) for source in sources}
        self.changes = Change.objects.filter(source__in=sources)

    def subject(self, payment_id: int, external_id: str | None) -> str:
        return self.links.get(payment_id) or subjects.of_payment(payment_id, external_id)

    def moving(self) -> Iterator[str]:
        """The subjects, links aside and with repeats, under which money may have moved in the period."""
        changes = self.changes.filter(day__range=self.period, movement__in=MOVING)
        yield from filter(None, changes.values_list("external_id", flat=True).iterator(10_000))
        unnamed = changes.filter(external_id=None).values_list(
            Coalesce("payment__merged_into", "payment"), "external_id"
        )
        first, last = (None if day in (date.min, date.max) else day for day in self.period)
        unknown = payments_of(self.sources).filter(within("settled_at", self.sources, first, last), net=None)
        for found in (unnamed, unknown.values_list("id", "external_id")):
            yield from (subjects.of_payment(*payment) for payment in found.iterator(10_000))

    def of(self, wanted: Collection[str]) -> dict[str, list[PaymentSnapshot]]:
        """Each subject's payments, oldest first. A payment that has left an external_id is still found under it."""
        names = set(wanted)
        ids = [pk for pk in map(subjects.payment_id, names) if pk]
        ids += [pk for pk, name in self.links.items() if name in names]
        ids += Payment.with_merged.filter(merged_into__any=ids).values_list("id", flat=True)
        rows = _rows(payments_of(self.sources).filter(Q(external_id__any=list(names)) | Q(id__any=ids)))
        own = {(row.id, row.external_id, row.currency): self._snapshot(row) for row in rows.values()}
        former: dict[tuple[int, str | None, str], PaymentSnapshot] = {}

        changes = self.changes.filter(Q(external_id__any=list(names)) | Q(payment_id__any=ids))
        posted = list(changes.values_list("payment_id", "external_id", "currency", "day", "movement", "amount", "fee"))
        others = _current({change[0] for change in posted} - rows.keys())
        for payment_id, external_id, currency, day, movement, amount, fee in posted:
            row = rows.get(payment_id) or others[payment_id]
            key = row.id, external_id, currency
            if key not in own and key not in former:
                former[key] = self._snapshot(row._replace(external_id=external_id, currency=currency))
            (own.get(key) or former[key]).post(day, movement, amount, fee)

        for row in rows.values():
            if row.settled_if_unknown:
                day = row.settled_if_unknown.astimezone(self.zones[row.source_id]).date()
                own[row.id, row.external_id, row.currency].settle_unposted(day)
        found = defaultdict(list)
        for one in sorted([*own.values(), *(one for one in former.values() if one.is_posted)], key=attrgetter("id")):
            if (subject := self.subject(one.id, one.external_id)) in names:
                found[subject].append(one)
        return found

    def _snapshot(self, row: Any) -> PaymentSnapshot:
        return PaymentSnapshot(self.period, *row[:6])


def _rows(payments: QuerySet[Payment]) -> dict[int, Any]:
    columns = ("id", "external_id", "currency", "direction", "state", "net", "source_id", "merged_into_id")
    dated = payments.annotate(settled_if_unknown=Case(When(net=None, then="settled_at")))
    return {row.id: row for row in dated.values_list(*columns, "settled_if_unknown", named=True)}


def _current(payment_ids: Collection[int]) -> dict[int, Any]:
    """Each payment's row, or that of the payment it has joined."""
    rows = _rows(Payment.with_merged.filter(id__any=list(payment_ids)))
    joined = {row.merged_into_id for row in rows.values() if row.merged_into_id}
    current = _current(joined) if joined else {}
    return {pk: current.get(row.merged_into_id, row) for pk, row in rows.items()}
