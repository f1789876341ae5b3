"""Payments that an unmatched row may mean, and the links by which a person says that it does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.snapshots import payments_of
from ingest.models.payments import Payment, Term
from ingest.models.reconciliations import Line, ManualMatch
from ingest.models.sources import Source
from ingest.rules.matching import Outcome, minor_unit
from ingest.rules.terms import id_term

CANDIDATES_A_REASON = 10
LONGEST_PADDED_ID = 40
MOST_COMPARED = 1000


class Likeness(StrEnum):
    PROVIDER_ID = "provider_id"
    CASE = "case"
    ZEROS = "zeros"
    AMOUNT = "amount"


@dataclass(frozen=True)
class Candidate:
    payment: Payment
    likeness: Likeness


def candidates_for(line: Line) -> list[Candidate]:
    """The likeliest first, leaving out payments that are linked already."""
    if line.outcome != Outcome.ONLY_IN_LEDGER or not line.external_id:
        return []
    sources, written = list(line.reconciliation.sources.all()), line.external_id
    free = payments_of(sources).exclude(pk__in=[payment.pk for payment, _ in manual_matches_of(sources)])
    unlisted = line.reconciliation.lines.filter(outcome=Outcome.ONLY_AT_PROVIDER)
    spellings = unlisted.filter(external_id__iexact=written).values_list("external_id", flat=True)
    terms = Term.objects.filter(term__in=[id_term(written), id_term(line.end_to_end_id)])
    bare = written.lstrip("0")
    searches = {
        Likeness.PROVIDER_ID: Q(pk__in=terms.values("payment_id")),
        Likeness.CASE: Q(external_id__in=[written.lower(), written.upper(), *spellings]),
        Likeness.ZEROS: Q(external_id__in=["0" * zeros + bare for zeros in range(LONGEST_PADDED_ID - len(bare))]),
        Likeness.AMOUNT: Q(pk__in=_unreferenced_alike(line)),
    }
    found: dict[int, Candidate] = {}
    for likeness, search in searches.items():
        for payment in free.filter(search).exclude(external_id=written).order_by("-id")[:CANDIDATES_A_REASON]:
            found.setdefault(payment.pk, Candidate(payment, likeness))
    return list(found.values())


def _unreferenced_alike(line: Line) -> list[int]:
    """Unreferenced payments of the same amount, the nearest in time."""
    if line.expected is None:
        return []
    half = minor_unit(line.currency) / 2
    alike = line.reconciliation.lines.filter(
        outcome=Outcome.UNREFERENCED,
        currency=line.currency,
        actual__gte=line.expected - half,
        actual__lt=line.expected + half,
    ).exclude(payment_ids__0__in=ManualMatch.objects.values("payment_id"))
    days = list(alike.values_list("day", "payment_ids__0")[:MOST_COMPARED])
    days.sort(key=lambda found: abs((found[0] or date.min) - (line.day or date.min)))
    return [payment_id for _, payment_id in days[:CANDIDATES_A_REASON]]


def manual_matches_of(sources: Sequence[Source]) -> Iterator[tuple[Payment, str]]:
    """Each linked payment, or the one that it has since joined, with the ledger's name for it."""
    for link in ManualMatch.objects.filter(payment__source__in=sources).select_related("payment").order_by("id"):
        payment = link.payment
        while payment.merged_into:
            payment = payment.merged_into
        yield payment, link.external_id


@transaction.atomic
def link(actor: Actor, line: Line, payment_id: int, now: datetime) -> None:
    payment = next((c.payment for c in candidates_for(line) if c.payment.pk == payment_id), None)
    defaults = {"external_id": line.external_id, "author": actor.name[:200], "created_at": now}
    if not payment or not ManualMatch.objects.get_or_create(payment=payment, defaults=defaults)[1]:
        raise ActionError(_("That payment is not a candidate for this row, or it is already linked."))
    record(actor, "reconciliation.link", line.reconciliation, external_id=line.external_id, payment=payment_id)


@transaction.atomic
def unlink(actor: Actor, line: Line, payment_id: int) -> None:
    if manual_matches_on(line).filter(payment_id=payment_id).delete()[0]:
        record(actor, "reconciliation.unlink", line.reconciliation, external_id=line.external_id, payment=payment_id)


def manual_matches_on(line: Line) -> QuerySet[ManualMatch]:
    return ManualMatch.objects.filter(
        external_id=line.external_id, payment__source__in=line.reconciliation.sources.all()
    )
