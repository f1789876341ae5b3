"""Sorts a batch's events into payments, and says what each row becomes. It changes nothing that it is given."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from ingest.rules import identity
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.facts import Effect, Flag, State
from ingest.rules.keys import movement_key
from ingest.rules.lifecycle import Folded, fold

_values = attrgetter(*PlacedEvent.__dataclass_fields__)
_KEPT = (State.SETTLED, State.PARTIALLY_RETURNED)


@dataclass(slots=True)
class PlannedPayment:
    id: int
    events: list[PlacedEvent]
    folded: Folded
    answers: str | None  # The id of the request for money that it answers.
    answered_by: int | None = None  # Of a request that was paid: the payment that it is listed under.

    @property
    def is_request(self) -> bool:
        return self.events[0].facts.effect == Effect.REQUEST


@dataclass
class Plan:
    events: dict[int, PlacedEvent]
    payments: list[PlannedPayment] = field(default_factory=list)
    retired: dict[int, int | None] = field(default_factory=dict)  # Rows with no event, each with its successor.
    identities: dict[str, int] = field(default_factory=dict)  # The provider's ids that are new, or have a new row.
    outcomes: dict[int, int] = field(default_factory=dict)  # Those that move, each with its new row.
    flags: dict[int, list[str]] = field(default_factory=dict)  # Of payments outside the batch, where they change.


def plan(batch: PaymentBatch, new_ids: Callable[[int], list[int]]) -> Plan:
    events = [PlacedEvent(*_values(event)) for event in batch.events]  # Copies.
    result = Plan({event.id: event for event in events})
    groups = _assign_rows(batch, identity.group(events), new_ids)
    went_to = {event.row_id: pk for pk, group in reversed(groups.items()) for event in group}
    vacated = {pk: went_to.get(pk) for event in batch.stored.values() if (pk := event.row_id) and pk not in groups}
    result.outcomes = {pk: new for pk, (row, _) in batch.outcomes.items() if (new := vacated.get(row))}
    recorded = {result.outcomes.get(pk, row): outcome for pk, (row, outcome) in batch.outcomes.items()}
    inherited, reverses = batch.inherited_external_ids(), batch.provider.reverses
    for pk, group in groups.items():
        _give_movement_keys(group, reverses)
        answers = identity.request_answered(group)
        folded = fold(group, reverses, inherited.get(answers or ""), recorded.get(pk))
        result.payments.append(PlannedPayment(pk, group, folded, answers))
        result.identities |= {
            key: pk for event in group for key in event.facts.keys if batch.owners.get(key, event.row_id) != pk
        }
    _answer_requests(batch, result.payments)
    result.retired = _successors(batch, result.payments, vacated)
    result.flags = dict(_flag_paid_twice(batch, result.payments))
    _place(result)
    return result


def _assign_rows(
    batch: PaymentBatch, groups: list[list[PlacedEvent]], new_ids: Callable[[int], list[int]]
) -> dict[int, list[PlacedEvent]]:
    """Each group keeps its oldest row. A row that a rebuild emptied comes back, with its notes, when its ids do."""
    occupied = {event.row_id for event in batch.stored.values()}
    rows, new = {}, []
    for group in groups:
        own = sorted({event.row_id for event in group if event.row_id})
        emptied = sorted({pk for key in identity.keys(group) if (pk := batch.owners.get(key)) and pk not in occupied})
        if pk := next((pk for pk in (*own, *emptied) if pk not in rows), None):
            rows[pk] = group
        else:
            new.append(group)
    return rows | dict(zip(new_ids(len(new)), new, strict=True))


def _give_movement_keys(events: list[PlacedEvent], reverses: bool) -> None:
    """One event at a time, so that the size of a batch changes no key."""
    earlier = [event for event in events if not event.fresh_key]
    for event in events:
        if event.fresh_key:
            event.movement_key = movement_key(event, earlier, reverses, event.fresh_key)
            earlier.append(event)


def _answer_requests(batch: PaymentBatch, payments: list[PlannedPayment]) -> None:
    first = dict(batch.first_answers)
    for payment in payments:
        if payment.answers and payment.folded.settled_at:
            answer = (payment.folded.settled_at, payment.id)
            first[payment.answers] = min(first.get(payment.answers, answer), answer)
    for payment in payments:
        if payment.is_request and (answers := [first[key] for key in identity.keys(payment.events) if key in first]):
            payment.answered_by = min(answers)[1]


def _successors(
    batch: PaymentBatch, payments: list[PlannedPayment], vacated: dict[int, int | None]
) -> dict[int, int | None]:
    """Every row with no event points straight at a current payment, or at none."""
    current = {payment.id: payment.answered_by or payment.id for payment in payments}
    successors = {pk: target and current[target] for pk, target in vacated.items()}
    leads_to = current | successors
    return successors | {
        row.id: leads_to[through]
        for row in batch.rows.values()
        if row.id not in leads_to and (through := row.merged_into_id) and leads_to.get(through, through) != through
    }


def _flag_paid_twice(batch: PaymentBatch, payments: list[PlannedPayment]) -> Iterator[tuple[int, list[str]]]:
    """Flag the batch's payments, and give the new flags of those outside it."""

    def is_paid(one: Folded | StoredPayment) -> bool:
        return bool(one.external_id) and one.kind in batch.provider.paid_once and one.state in _KEPT

    inside = [payment.folded for payment in payments if not payment.answered_by and is_paid(payment.folded)]
    outside = list(filter(is_paid, batch.namesakes))
    counts = Counter([(one.kind, one.external_id) for one in outside] + [(one.kind, one.external_id) for one in inside])
    for folded in inside:
        if counts[folded.kind, folded.external_id] > 1:
            folded.flags[:] = sorted([*folded.flags, Flag.PAID_TWICE])
    for one in outside:
        if (counts[one.kind, one.external_id] > 1) != (Flag.PAID_TWICE in one.flags):
            yield one.id, sorted({*one.flags} ^ {Flag.PAID_TWICE})


def _place(result: Plan) -> None:
    for event in result.events.values():
        event.payment_id = event.request_id = None
    for payment in result.payments:
        for event in payment.events:
            event.payment_id = payment.answered_by or payment.id
            event.request_id = payment.id if payment.is_request else None
