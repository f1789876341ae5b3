"""Writes a family's payments, and all that is derived from them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from django.db.models import OuterRef, Subquery

from ingest.actions.projection.family import Family, Group
from ingest.actions.projection.tallying import tallied
from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.payments import Identity, Movement, Outcome, Payment, Term
from ingest.models.sources import Source
from ingest.rules.facts import Flag, State
from ingest.rules.lifecycle import Folded
from ingest.rules.terms import terms_of

_COLUMNS = [field.name for field in fields(Folded) if field.name != "movements"]
_KEPT = (State.SETTLED, State.PARTIALLY_RETURNED)


def store(family: Family) -> None:
    with tallied({*family.homes, *(group.id for group in family.groups)}):
        _store(family)


def _store(family: Family) -> None:
    folds = family.folds()
    external_ids = set(Payment.objects.filter(id__any=family.homes).values_list("external_id", flat=True))
    Payment.with_merged.filter(id__any=family.vacated).update(is_current=False)
    _store_identities(family)
    # Whether a request stands depends on its answers, so those go first.
    bulk.upsert(Payment, [_row(family, group, folded, None) for group, folded in folds if not group.is_request])
    answered = _first_settled_answers(family)
    bulk.upsert(Payment, [_row(family, g, folded, answered.get(g.id)) for g, folded in folds if g.is_request])
    _redirect(family.vacated, answered)
    _place_events(family, answered)
    _store_terms(family)
    _store_movements(family, [(group, folded) for group, folded in folds if group.id not in answered])
    _flag_paid_twice(family.source, (external_ids | {folded.external_id for _, folded in folds}) - {None})


def _row(family: Family, group: Group, folded: Folded, answer: int | None) -> dict[str, Any]:
    return {
        "id": group.id,
        "source_id": family.source.id,
        "standing": answer is None,
        "merged_into_id": answer,
        "is_request": group.is_request,
        "answers": group.answers and family.digest(group.answers),
        **{column: getattr(folded, column) for column in _COLUMNS},
        "currency": folded.currency or family.source.rules.currency,
    }


def _store_identities(family: Family) -> None:
    moved = {
        family.digest(key): group.id
        for group in family.groups
        for member in group.members
        for key in member.facts.keys
        if family.owners.get(key, member.home) != group.id
    }
    bulk.upsert(Identity, [{"key": key, "payment_id": pk} for key, pk in moved.items()])


def _first_settled_answers(family: Family) -> dict[int, int]:
    """For each request that has been paid, the payment that it now shows under."""
    keys = [family.digest(key) for group in family.groups if group.is_request for key in group.keys]
    settled = Payment.objects.filter(answers=OuterRef("key"), settled_at__isnull=False).order_by("settled_at")
    requests = Identity.objects.filter(key__any=keys).annotate(answer=Subquery(settled.values("id")[:1]))
    return {request: answer for request, answer in requests.order_by("key").values_list("payment", "answer") if answer}


def _redirect(vacated: dict[int, int | None], answered: dict[int, int]) -> None:
    """Point every row that no longer stands straight at one that does."""
    targets = {pk: target and answered.get(target, target) for pk, target in vacated.items()}
    leading = targets | answered
    behind = Payment.with_merged.filter(merged_into_id__any=leading).values_list("id", "merged_into_id")
    redirects = {pk: leading[through] for pk, through in behind if through} | targets
    bulk.update(Payment, [{"id": pk, "merged_into_id": target} for pk, target in redirects.items()])
    outcomes = Outcome.objects.filter(payment_id__any=vacated).values_list("id", "payment_id")
    bulk.update(Outcome, [{"id": pk, "payment_id": vacated[old] or old} for pk, old in outcomes])


def _place_events(family: Family, answered: dict[int, int]) -> None:
    places: dict[int, tuple[int | None, int | None]] = dict.fromkeys(family.arrivals, (None, None))
    for group in family.groups:
        place = answered.get(group.id, group.id), group.id if group.is_request else None
        places |= dict.fromkeys((member.id for member in group.members), place)
    moved = []
    for pk, member in (family.stored | family.arrivals).items():
        if (member.payment_id, member.request_id) != places[pk]:
            member.payment_id, member.request_id = places[pk]
            if pk not in family.arrivals:
                moved.append({"id": pk, **member.placement})
    bulk.update(Event, moved)


def _store_terms(family: Family) -> None:
    wanted = {(term, g.id) for g in family.groups for term in terms_of(member.facts for member in g.members)}
    there = set(Term.objects.filter(payment_id__any=family.homes).values_list("term", "payment_id"))
    if outdated := {pk for _, pk in there - wanted}:
        Term.objects.filter(payment_id__any=outdated).delete()
    missing = [(term, pk) for term, pk in wanted if pk in outdated or (term, pk) not in there]
    bulk.insert(Term, [{"term": term, "payment_id": pk} for term, pk in missing])


def _store_movements(family: Family, standing: list[tuple[Group, Folded]]) -> None:
    Movement.objects.filter(payment_id__any=family.homes).delete()
    rows = [
        {
            "payment_id": group.id,
            "source_id": family.source.id,
            "direction": folded.direction,
            "account": folded.account,
            "currency": folded.currency or family.source.rules.currency,
            "kind": movement.kind,
            "at": movement.at,
            "amount": movement.amount,
            "fee": movement.fee,
            "net": movement.net,
        }
        for group, folded in standing
        for movement in folded.movements
    ]
    bulk.insert(Movement, rows)


def _flag_paid_twice(source: Source, external_ids: Collection[str | None]) -> None:
    """The one fact that looks across payments."""
    # The query names nothing else: while statistics lag, PostgreSQL would walk the index of the source or the state.
    named = Payment.objects.filter(external_id__any=external_ids)
    rows = [
        (pk, kind, external_id, flags)
        for pk, kind, external_id, flags, state, source_id in named.values_list(
            "id", "kind", "external_id", "flags", "state", "source"
        )
        if source_id == source.id and kind in source.rules.paid_once and state in _KEPT
    ]
    counts = Counter((kind, external_id) for _, kind, external_id, _ in rows)
    flipped = [
        {"id": pk, "flags": sorted({*flags} ^ {Flag.PAID_TWICE})}
        for pk, kind, external_id, flags in rows
        if (counts[kind, external_id] > 1) != (Flag.PAID_TWICE in flags)
    ]
    bulk.update(Payment, flipped)
