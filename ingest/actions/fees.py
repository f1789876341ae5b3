"""A source's contract fees, and the payments that were charged otherwise."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, Sum
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.figures import SETTLING
from ingest.models.changes import Change
from ingest.models.closings import ContractFee
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.changes import ChangeType
from ingest.rules.facts import Kind
from ingest.rules.fees import Terms
from ingest.rules.money import ZERO

KINDS = (Kind.COLLECTION, Kind.PAYOUT, Kind.TRANSFER)


@dataclass(frozen=True)
class Deviation:
    day: date
    source: str
    payment_id: int
    external_id: str | None
    kind: str
    currency: str
    amount: Decimal
    charged: Decimal
    agreed: Decimal

    @property
    def excess(self) -> Decimal:
        """Negative if less was charged than agreed."""
        return self.charged - self.agreed


@dataclass
class DeviationTotals:
    count: int = 0
    over: Decimal = ZERO
    under: Decimal = ZERO
    excess: Decimal = ZERO


@transaction.atomic
def add_fee(actor: Actor, source: Source, kind: str, since: date, terms: Terms) -> None:
    """The same terms again do nothing. Other terms from the same day are refused, so that none is replaced unseen."""
    if terms.percent > 100:
        raise ActionError(_("A percentage can be at most 100."))
    if terms.least is not None and terms.most is not None and terms.least > terms.most:
        raise ActionError(_("The least fee is above the most."))
    fee, is_new = ContractFee.objects.get_or_create(source=source, kind=kind, since=since, defaults=asdict(terms))
    if is_new:
        record(actor, "fee.add", source, kind=kind, since=since, **asdict(terms))
    elif fee.terms != terms:
        raise ActionError(_("This kind of payment already has another fee from that day. Remove that one first."))


@transaction.atomic
def remove_fee(actor: Actor, pk: int) -> None:
    if fee := ContractFee.objects.select_for_update().filter(pk=pk).first():
        record(actor, "fee.remove", fee.source, kind=fee.kind, since=fee.since, **asdict(fee.terms))
        fee.delete()


def deviations(sources: Sequence[Source], first: date, last: date) -> list[Deviation]:
    """Payments whose settlement was booked or amended in these days, with what had been posted by the last."""
    found = [deviation for source in sources for deviation in _of_source(source, first, last)]
    return sorted(found, key=lambda one: (one.day, one.source, one.payment_id))


def totals_of(found: Iterable[Deviation]) -> dict[str, DeviationTotals]:
    by_currency: dict[str, DeviationTotals] = {}
    for one in found:
        totals = by_currency.setdefault(one.currency, DeviationTotals())
        totals.count += 1
        totals.over += max(one.excess, ZERO)
        totals.under += max(-one.excess, ZERO)
        totals.excess += one.excess
    return dict(sorted(by_currency.items()))


def _of_source(source: Source, first: date, last: date) -> Iterator[Deviation]:
    contract = [
        (fee.kind, fee.since, fee.terms) for fee in ContractFee.objects.filter(source=source).order_by("-since")
    ]
    if not contract:
        return
    currency = source.rules.currency
    for pk, external_id, kind, day, happened_on, amount, fee in _settlements(source, currency, first, last):
        terms = next((terms for of_kind, since, terms in contract if of_kind == kind and since <= happened_on), None)
        if terms and not terms.allows(gross := abs(amount), fee):
            yield Deviation(day, source.name, pk, external_id, kind, currency, gross, fee, terms.fee(gross))


def _settlements(source: Source, currency: str, first: date, last: date) -> Iterator[Any]:
    posted = Change.objects.filter(SETTLING, source=source, currency=currency, day__lte=last)
    current = {name: Coalesce(f"payment__merged_into__{name}", f"payment__{name}") for name in ("external_id", "kind")}
    payment = Coalesce("payment__merged_into", "payment")
    # A correction or a reversal holds only a difference, so its payment's earlier changes count too.
    amended = set(posted.filter(day__gte=first).exclude(type=ChangeType.SETTLED).values_list(payment, flat=True))
    amended |= set(Payment.with_merged.filter(merged_into_id__any=list(amended)).values_list("pk", flat=True))
    rows: Any = posted.filter(Q(day__gte=first) | Q(payment_id__any=list(amended)))
    rows = rows.values_list(payment, *current.values())
    rows = rows.annotate(Max("day"), Max("happened_on"), Sum("amount"), Sum("fee")).exclude(amount__sum=0)
    new = Q(day__gte=first)
    rows = rows.alias(new_amount=Sum("amount", filter=new), new_fee=Sum("fee", filter=new))
    return rows.exclude(new_amount=0, new_fee=0).iterator()
