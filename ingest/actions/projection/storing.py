"""Writes a plan: its payments, and all that is derived from them."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

from ingest.actions.projection.tallying import tallied
from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.payments import Identity, LongPayment, Outcome, Payment, Term
from ingest.models.sources import Source
from ingest.rules.batch import Abridgement, PaymentBatch
from ingest.rules.content import digest
from ingest.rules.lifecycle import Folded
from ingest.rules.planning import Plan, PlannedPayment
from ingest.rules.terms import terms_of

_COLUMNS = [field.name for field in fields(Folded) if field.name != "movements"]


def store(source: Source, batch: PaymentBatch, plan: Plan) -> None:
    """All but the arrivals' own rows, which their reader writes."""
    stored_ids = {*plan.retired, *(payment.id for payment in plan.payments if payment.id in batch.rows)}
    with tallied(stored_ids, {payment.id for payment in plan.payments}):
        bulk.upsert(Payment, [_row(source, payment) for payment in plan.payments])
        bulk.update(Payment, [{"id": pk, "standing": False, "merged_into_id": to} for pk, to in plan.retired.items()])
    bulk.update(Payment, [{"id": pk, "flags": flags} for pk, flags in plan.flags.items()])
    bulk.upsert(Identity, [{"key": digest(source.name, key), "payment_id": pk} for key, pk in plan.identities.items()])
    bulk.update(Outcome, [{"id": pk, "payment_id": row_id} for pk, row_id in plan.outcomes.items()])
    others = (plan.events[pk] for pk in batch.stored.keys() - batch.arrivals.keys())
    bulk.update(Event, [{"id": one.id, **Event.placement(one)} for one in others if one != batch.stored[one.id]])
    _store_terms(plan, stored_ids, batch.abridged)


def store_abridgements(formerly: set[int], abridgements: dict[int, Abridgement]) -> None:
    if outdated := formerly - abridgements.keys():
        LongPayment.objects.filter(payment_id__any=outdated).delete()
    bulk.upsert(LongPayment, [{"payment_id": pk, **vars(one)} for pk, one in abridgements.items()])


def _row(source: Source, payment: PlannedPayment) -> dict[str, Any]:
    return {
        "id": payment.id,
        "source_id": source.pk,
        "standing": not payment.answered_by,
        "merged_into_id": payment.answered_by,
        "is_request": payment.is_request,
        "answers": payment.answers and digest(source.name, payment.answers),
        **{column: getattr(payment.folded, column) for column in _COLUMNS},
        "currency": payment.folded.currency or source.rules.currency,
    }


def _store_terms(plan: Plan, stored_ids: set[int], abridged: Collection[int]) -> None:
    """An abridged payment only gains terms."""
    wanted = {(term, one.id) for one in plan.payments for term in terms_of(event.facts for event in one.events)}
    there = set(Term.objects.filter(payment_id__any=stored_ids.difference(abridged)).values_list("term", "payment_id"))
    if outdated := {pk for _, pk in there - wanted}:
        Term.objects.filter(payment_id__any=outdated).delete()
    missing = [(term, pk) for term, pk in wanted if pk in outdated or (term, pk) not in there]
    bulk.insert(Term, [{"term": term, "payment_id": pk} for term, pk in missing], "DO NOTHING" if abridged else "")
