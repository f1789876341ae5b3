"""Lets a payment with thousands of events take another one without loading them all.

A long payment's events fall into parts: a return, a dispute, or one step. Of many parts that are alike, only the
extreme ones can decide anything about the payment, and the others add only their money. Its abridgement names the
events and changes that are kept, and holds that money. A batch may be planned on it only if `holds` says so
afterwards, which is when the batch brings more of the same. Anything else is planned on all the events.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from decimal import Decimal

from ingest.rules import changes, journal, movements
from ingest.rules.batch import Abridgement, PaymentBatch
from ingest.rules.changes import Posting
from ingest.rules.content import digest
from ingest.rules.disputes import disputes_of
from ingest.rules.facts import Flag
from ingest.rules.lifecycle import Folded, fold
from ingest.rules.money import ZERO
from ingest.rules.movements import Movement
from ingest.rules.parts import (
    LATEST,
    Part,
    as_text,
    dispensable,
    is_regular,
    likeness,
    own_ids,
    part_likeness,
    parts_of,
)
from ingest.rules.planning import Plan, PlannedPayment
from ingest.rules.returns import returns_of

LONG = 64  # A payment is abridged when it has this many events, and again whenever it has as many more.
_ESSENTIAL = ("kind", "direction", "state", "conflict", "external_id", "account", "currency", "amount", "fee")


def holds(batch: PaymentBatch, plan: Plan, postings: Sequence[Posting]) -> bool:
    """Whether the plan is the one that the omitted events would have led to as well."""
    payments = {payment.id: payment for payment in plan.payments}
    for pk, abridgement in batch.abridged.items():
        if not (payment := payments.get(pk)) or _essence(payment.folded) != abridgement.essence:
            return False
        new = [event for event in payment.events if event.id in batch.arrivals]
        own = {*abridgement.event_ids, *batch.arrivals}
        reaching = [one for one in batch.arrivals.values() if pk in map(batch.owners.get, one.facts.keys)]
        if {event.id for event in payment.events} - own or len(payment.events) - len(new) < len(abridgement.event_ids):
            return False
        if any(plan.events[one.id].payment_id != pk for one in reaching) or pk in plan.retired.values():
            return False
        if any(one.corrects for one in postings if one.payment_id == pk):
            return False
        if new and not _is_more_of_the_same(batch, payment, new, abridgement):
            return False
    return True


def abridge(batch: PaymentBatch, plan: Plan, new: Sequence[Posting], zone: tzinfo) -> dict[int, Abridgement]:
    """For the payments that are long, or were abridged, as they are once the plan and its `new` changes are stored."""
    found = {}
    for payment in plan.payments:
        before = batch.abridged.get(payment.id)
        if before or len(payment.events) >= LONG:
            rows = {payment.id, *(pk for pk, owner in plan.owners.items() if owner == payment.id)}
            posted = [one for one in (*batch.posted, *new) if one.payment_id in rows and one.is_loaded]
            kept = replace(
                before or Abridgement(_essence(payment.folded)),
                event_ids=[event.id for event in payment.events],
                change_keys=[one.key for one in posted],
            )
            is_due = not before or len(payment.events) // LONG > len(before.event_ids) // LONG
            if after := (is_due and _shorter(batch, payment, posted, kept, zone)) or (before and kept):
                found[payment.id] = after
    return found


def _is_more_of_the_same(batch: PaymentBatch, payment: PlannedPayment, new: Part, abridgement: Abridgement) -> bool:
    likenesses = set(abridgement.likenesses)
    if not is_regular(payment.events) or not likenesses.issuperset(map(likeness, new)):
        return False
    # The news of a dispute's stage is named after the last disputes in that stage, of which only so many are kept.
    if 2 * sum("dispute_id" in event.facts.ids for event in new) > LATEST:
        return False
    for part in parts_of(payment.events):
        stored = [event for event in part if event.id not in batch.arrivals]
        if len(stored) < len(part):
            known = {one for event in stored for one in own_ids(event)}
            ids = {one for event in part for one in own_ids(event)} - known
            # It may be an omitted part's, or change the one part that stands for those.
            if any((payment.id, one) in batch.stored_ids for one in ids):
                return False
            if any("dispute_id" in event.facts.ids for event in stored) and part_likeness(stored) in likenesses:
                return False
    return True


def _shorter(
    batch: PaymentBatch, payment: PlannedPayment, posted: list[Posting], kept: Abridgement, zone: tzinfo
) -> Abridgement | None:
    """With further parts omitted, if that leaves the payment and its journal exactly as they are."""
    if payment.is_request or Flag.RECORDED_BY_HAND in payment.folded.flags or not is_regular(payment.events):
        return None
    elsewhere = {one.corrects or one.key for one in posted if one.payment_id != payment.id}
    payment_id = changes.best_id(payment.events)
    found = (_money(batch.source, payment_id, part) for part in dispensable(payment.events))
    if not (omitted := [money for money in found if money and money.keys.isdisjoint(elsewhere)]):
        return None
    events = {event.id for money in omitted for event in money.part}
    keys = {key for money in omitted for key in money.keys}
    rest = [event for event in payment.events if event.id not in events]
    posted = [one for one in posted if (one.corrects or one.key) not in keys]
    likenesses = {one for money in omitted for one in (part_likeness(money.part), *map(likeness, money.part))}
    shorter = Abridgement(
        kept.essence,
        [event.id for event in rest],
        [one.key for one in posted],
        sorted({*kept.likenesses, *likenesses}),
        kept.returned + sum(money.returned for money in omitted),
        kept.blocked + sum(money.blocked for money in omitted),
    )
    inherited = batch.inherited_external_ids().get(payment.answers or "")
    folded = fold(rest, batch.provider.reverses, inherited, None, shorter.omitted)
    unflagged: list[Flag] = [flag for flag in payment.folded.flags if flag != Flag.PAID_TWICE]
    if replace(folded, movements=[]) != replace(payment.folded, movements=[], flags=unflagged):
        return None
    return shorter if journal.has_all_of(batch, replace(payment, events=rest, folded=folded), posted, zone) else None


@dataclass
class _Money:
    part: Part
    keys: set[str]  # Of its movements.
    returned: Decimal
    blocked: Decimal


def _money(source: str, payment_id: str, part: Part) -> _Money | None:
    """None if its money is in doubt, or has a key that a new part could be given."""
    if any(event.facts.state for event in part):
        return _Money(part, set(), ZERO, ZERO) if len(part) == 1 and not part[0].facts.dispute else None

    def key(movement: Movement) -> str:
        return next(changes.movement_keys(source, "", payment_id, movement))

    cases = disputes_of(part)
    returns = returns_of(part, cases)
    _blocked, blocks = movements.blocks(cases, returns)
    keys = {key(movements.giving_back(one)) for one in returns}
    announced = {event.movement_key for event in part} - {None}
    if any(one.clashes for one in returns) or announced != keys:
        return None
    returned = sum((one.amount for one in returns), ZERO)
    return _Money(part, keys | set(map(key, blocks)), returned, sum((one.blocked for one in blocks), ZERO))


def _essence(folded: Folded) -> str:
    """What decides where a payment's movements are booked, and whether they are."""
    return digest(*(as_text(getattr(folded, name)) for name in _ESSENTIAL), str(folded.net is None))
