"""What an operator should know about a selection before it is rerun."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, Sum, Value, When

from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import RunStatus
from ingest.rules.changes import Origin
from ingest.rules.facts import Direction, Effect, Facts, State
from ingest.rules.keys import superseded


def describe(reprocessing: Reprocessing, left_out: dict[str, int]) -> dict[str, Any]:
    selected = reprocessing.selected
    handlers = selected.values_list("handler__name").annotate(runs=Count("*")).order_by("-runs", "handler__name")
    return {
        "handlers": list(handlers),
        "succeeded": selected.filter(status=RunStatus.SUCCEEDED).count(),
        "first_runs": selected.filter(run=None).count(),
        "superseded": _superseded(reprocessing),
        "left_out": {why: count for why, count in left_out.items() if count},
        **_money(Event.objects.filter(pk__any=selected.values("event"))),
        **_changes(Change.objects.filter(pk__any=selected.values("change"))),
    }


def _changes(changes: QuerySet[Change]) -> dict[str, Any]:
    """Each change once, however many handlers run on it."""
    moving = changes.exclude(net=0).annotate(way=Case(When(net__gt=0, then=Value("in")), default=Value("out")))
    sums = moving.values_list("currency", "way").annotate(total=Sum("net")).order_by("currency", "way")
    return {
        "changes": changes.count(),
        "changes_money": [[currency, direction, str(abs(total))] for currency, direction, total in sums],
        "migrated": changes.filter(origin=Origin.MIGRATION).count(),
    }


def _superseded(reprocessing: Reprocessing) -> int:
    facts = [f"event__stored_facts__{name}" for name in ("effect", "state", "dispute")]
    kinds = reprocessing.selected.exclude(event__payment=None).values_list(
        *facts, "event__payment__state", "event__payment__dispute"
    )
    return sum(
        runs
        for effect, step, stage, state, dispute, runs in kinds.annotate(runs=Count("*"))
        if superseded(Facts(effect=effect, state=step, dispute=stage), state, dispute)
    )


def _money(events: QuerySet[Event]) -> dict[str, Any]:
    """Each movement once, however many events announce it and however many handlers run on them."""
    moving = events.exclude(movement_key=None)
    twins = Event.objects.filter(payment=OuterRef("payment"), movement_key=OuterRef("movement_key"))
    # A dispute's result announces the refund that it confirms, but only the refund states the amount.
    is_result = Q(stored_facts__effect__in=[Effect.DISPUTE, Effect.BLOCK])
    refunds = Event.objects.filter(payment=OuterRef("payment"), stored_facts__effect=Effect.REFUND_OR_RELEASE)
    stating = Case(When(is_result, then=refunds.order_by("pk").values("stored_facts")[:1]), default="stored_facts")
    first = Subquery(twins.order_by(Case(When(is_result, then=1), default=0), "pk").values_list(stating)[:1])
    movements = (
        moving.order_by("movement_key", "pk")
        .distinct("movement_key")
        .values_list(first, "payment__direction", "payment__currency", "payment__amount")
    )
    sums = defaultdict[tuple[str, str], Decimal](Decimal)
    priced = 0
    for stored, direction, currency, payment_amount in movements.iterator(500):
        facts = Facts.from_json(stored or {})
        if (amount := payment_amount if facts.state and facts.amount is None else facts.amount) is not None:
            comes_in = (direction == Direction.IN) == (facts.state == State.SETTLED)
            sums[facts.currency or currency, Direction.IN if comes_in else Direction.OUT] += amount
            priced += 1
    return {
        "money": [[currency, direction, str(total)] for (currency, direction), total in sorted(sums.items())],
        "movements": priced,
        "unpriced": moving.values("movement_key").distinct().count() - priced,
    }
