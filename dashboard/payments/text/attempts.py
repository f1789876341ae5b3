"""Finds the payment under the same external_id that most bears on this one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Case, OuterRef, Q, When

from ingest.actions.paid_many_times import covering
from ingest.models.bulk import ExistsByRow
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.rules.attempts import LIVE, Attempt, Relation, relation
from ingest.rules.facts import MIRRORS, Direction, Effect
from ingest.rules.parties import COUNTERPARTY, Party, Side, parties_of

MOST_COMPARED = 20


class Sibling(NamedTuple):
    relation: Relation
    payment: Payment


def parties(payments: Sequence[Payment]) -> dict[int, dict[Side, Party]]:
    """Each payment's payer and recipient. Only steps are read: in a return, the two may be swapped."""
    steps = Event.objects.filter(
        payment__in=[payment.pk for payment in payments],
        stored_facts__effect=Effect.STEP,
        stored_facts__has_any_keys=["names", "documents"],
    )
    alike = ("payment_id", "stored_facts__names", "stored_facts__documents")
    said = defaultdict(list)
    for event in steps.select_related("delivery").order_by(*alike).distinct(*alike):
        said[event.payment_id].append((event.facts, event.payload))
    return {one.pk: parties_of(said[one.pk], one.source.dialect, one.direction) for one in payments}


def comparable_payments(payment: Payment, counterparty: Party, states: Sequence[str]) -> list[tuple[Payment, Party]]:
    """The most similar payments under its external_id, with their counterparties. A payroll may share one id."""
    others = Payment.objects.filter(
        external_id=payment.external_id,
        kind=payment.kind,
        direction=payment.direction,
        currency=payment.currency,
        state__in=states,
    ).exclude(pk=payment.pk)
    order: list[Any] = [Case(When(Q(amount=payment.amount), then=0), default=1), "-id"]
    if counterparty.documents:
        named = Event.objects.filter(stored_facts__documents__has_any_keys=counterparty.documents)
        order.insert(0, ExistsByRow(named.filter(payment=OuterRef("pk"))).desc())
    compared = list(others.select_related("source").order_by(*order)[:MOST_COMPARED])
    sides = parties(compared)
    return [(other, sides[other.pk][COUNTERPARTY[other.direction]]) for other in compared]


def most_relevant_sibling(payment: Payment, counterparty: Party) -> Sibling | None:
    is_paid_once = payment.direction == Direction.OUT or payment.kind in payment.source.rules.paid_once
    if not payment.external_id or payment.kind in MIRRORS or not is_paid_once:
        return None
    if payment.direction == Direction.IN and covering(payment.source_id, payment.kind, payment.external_id).exists():
        return None
    this = _attempt(payment, counterparty)
    found = [
        Sibling(bearing, other)
        for other, party in comparable_payments(payment, counterparty, LIVE)
        if (bearing := relation(this, _attempt(other, party)))
    ]
    return min(found, key=lambda sibling: list(Relation).index(sibling.relation), default=None)


def _attempt(payment: Payment, counterparty: Party) -> Attempt:
    return Attempt(
        id=payment.pk,
        source_id=payment.source_id,
        state=payment.state,
        amount=payment.amount,
        net=payment.net,
        is_request=payment.is_request,
        started_at=payment.started_at,
        changed_at=payment.changed_at,
        counterparty=counterparty,
    )
