"""Sorts a batch's events into payments, and says what each row becomes. It changes nothing that it is given."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from ingest.rules import handling, identity, paid_twice
from ingest.rules.batch import PaymentBatch, PlacedEvent
from ingest.rules.facts import Effect
from ingest.rules.keying import give_movement_keys
from ingest.rules.lifecycle import Folded, fold
from ingest.rules.movements import NOTHING_OMITTED
from ingest.rules.paid_twice import FindNamesakes, Namesakes
from ingest.rules.posted import posted_movements

_values = attrgetter(*PlacedEvent.__dataclass_fields__)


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

    def public(self, source: str, default_currency: str) -> handling.Payment:
        folded = self.folded
        return handling.Payment(
            id=self.id,
            source=source,
            kind=str(folded.kind),
            direction=str(folded.direction),
            state=str(folded.state),
            dispute=folded.dispute and str(folded.dispute),
            flags=tuple(map(str, folded.flags)),
            external_id=folded.external_id,
            end_to_end_id=folded.end_to_end_id,
            currency=folded.currency or default_currency,
            amount=folded.amount,
            fee=folded.fee,
            returned=folded.returned,
            net=folded.net,
            blocked=folded.blocked,
            deadline=folded.deadline,
        )


@dataclass
class Plan:
    events: dict[int, PlacedEvent]
    payments: list[PlannedPayment] = field(default_factory=list)
    retired: dict[int, int | None] = field(default_factory=dict)  # Rows with no event, each with its successor.
    identities: dict[str, int] = field(default_factory=dict)  # The provider's ids that are new, or have a new row.
    outcomes: dict[int, int] = field(default_factory=dict)  # Those that move, each with its new row.
    flags: dict[int, list[str]] = field(default_factory=dict)  # Of payments outside the batch, where they change.
    owners: dict[int, int] = field(default_factory=dict)  # For each loaded row, the one that its changes now count for.


def plan(
    batch: PaymentBatch, new_ids: Callable[[int], list[int]], namesakes: FindNamesakes = lambda _: Namesakes()
) -> Plan:
    events = [PlacedEvent(*_values(event)) for event in batch.events]  # Copies.
    result = Plan({event.id: event for event in events})
    groups = _assign_rows(batch, identity.group(events), new_ids)
    went_to = {event.row_id: pk for pk, group in reversed(groups.items()) for event in group}
    vacated = {pk: went_to.get(pk) for event in batch.stored.values() if (pk := event.row_id) and pk not in groups}
    result.outcomes = dict(_moved_outcomes(batch, groups, vacated))
    recorded = {result.outcomes.get(pk, row): outcome for pk, (row, outcome) in batch.outcomes.items()}
    said = posted_movements(batch.posted, {row.id: row.merged_into_id or row.id for row in batch.rows.values()})
    inherited, reverses = batch.inherited_external_ids(), batch.provider.reverses
    for pk, group in groups.items():
        rows = dict.fromkeys([pk, *(event.row_id for event in group)])
        posted = (one for row in rows if row in said for one in said[row].values())
        give_movement_keys(batch.source, reverses, group, posted)
        answers = identity.request_answered(group)
        omitted = batch.abridged[pk].omitted if pk in batch.abridged else NOTHING_OMITTED
        folded = fold(group, reverses, inherited.get(answers or ""), recorded.get(pk), omitted)
        result.payments.append(PlannedPayment(pk, group, folded, answers))
        result.identities |= {
            key: pk for event in group for key in event.facts.keys if batch.owners.get(key, event.row_id) != pk
        }
    _answer_requests(batch, result.payments)
    result.retired = _successors(batch, result.payments, vacated)
    result.flags = paid_twice.flag(batch, [one.folded for one in result.payments if not one.answered_by], namesakes)
    successors = {row.id: row.merged_into_id for row in batch.rows.values() if row.id not in groups} | result.retired
    result.owners = {pk: successors.get(pk) or pk for pk in batch.rows}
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


def _moved_outcomes(
    batch: PaymentBatch, groups: dict[int, list[PlacedEvent]], vacated: dict[int, int | None]
) -> Iterator[tuple[int, int]]:
    """An outcome goes where most of the events that its author saw have gone."""
    row_of = {event.id: pk for pk, group in groups.items() for event in group} if batch.outcomes else {}
    for pk, (row, recorded) in batch.outcomes.items():
        rows = Counter(row_of[seen] for seen in sorted(recorded.seen, reverse=True) if seen in row_of)
        if (new := rows.most_common(1)[0][0] if rows else vacated.get(row) or row) != row:
            yield pk, new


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


def _place(result: Plan) -> None:
    for event in result.events.values():
        event.payment_id = event.request_id = None
    for payment in result.payments:
        for event in payment.events:
            event.payment_id = payment.answered_by or payment.id
            event.request_id = payment.id if payment.is_request else None
