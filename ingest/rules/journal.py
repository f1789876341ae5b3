"""Posts what is now known of each payment, less what the journal has already said of it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import partial

from ingest.rules import changes, handling, money
from ingest.rules.batch import PaymentBatch, StoredPayment
from ingest.rules.changes import ChangeType, Figures, Place, Posting
from ingest.rules.disputes import disputes_of
from ingest.rules.facts import MIRRORS, OPEN, RANK, State
from ingest.rules.money import ZERO
from ingest.rules.movements import BLOCKING, Movement, MovementKind
from ingest.rules.planning import Plan, PlannedPayment
from ingest.rules.posted import Posted, Sums, posted_movements

_UNPAID = (State.FAILED, State.EXPIRED, State.CANCELLED)


def post(
    batch: PaymentBatch, plan: Plan, zone: tzinfo, elsewhere: Collection[str] = ()
) -> list[tuple[Posting, handling.Payment]]:
    """The new changes in order, each with its payment as it now is.

    `elsewhere` holds keys that the journal has and the batch did not load. None of them is given again.
    """
    journal = _Journal(batch, zone, {*elsewhere, *(one.key for one in batch.posted)})
    said = posted_movements(batch.posted, plan.owners)
    new_changes = []
    for payment in plan.payments:
        if new := journal.of_payment(payment, said.pop(payment.id, {})):
            public = payment.public(batch.source, batch.provider.currency)
            new_changes += [(posting, public) for posting in new]
    for pk in said.keys() & plan.retired.keys():  # A rebuild left it no event.
        for posted in said[pk].values():
            cancelling = journal.corrections(pk, posted, {})
            new_changes += [(one, _emptied(batch.source, batch.rows[pk], one.place)) for one in cancelling]
    return new_changes


def has_all_of(batch: PaymentBatch, payment: PlannedPayment, posted: Sequence[Posting], zone: tzinfo) -> bool:
    """Whether these changes say exactly what is known of the payment's money."""
    said = posted_movements(posted, {one.payment_id: payment.id for one in posted}).get(payment.id, {})
    return not _Journal(batch, zone, {one.key for one in posted}).money(payment, said)


@dataclass
class _Journal:
    batch: PaymentBatch
    zone: tzinfo
    used: set[str] = field(default_factory=set)
    searches: dict[tuple[str, ...], Iterator[str]] = field(default_factory=dict)  # For unused keys, as far as they got.

    def of_payment(self, payment: PlannedPayment, said: dict[str, Posted]) -> list[Posting]:
        new = self.money(payment, said)
        return new if _is_silent(payment) else new + list(self._news(payment, new))

    def money(self, payment: PlannedPayment, said: dict[str, Posted]) -> list[Posting]:
        folded, new = payment.folded, list[Posting]()
        movements = [] if payment.answered_by else folded.movements
        for key, movement in zip(self._keys(payment, movements, said), movements, strict=True):
            place, figures = self._place(payment, movement.at), Figures(movement.amount, movement.fee, movement.blocked)
            if key in self.used:
                posted = said.pop(key, None) or Posted(key, movement.kind)
                new += self.corrections(payment.id, posted, {place: (figures, movement.at)})
            else:
                self.used.add(key)
                type = changes.TYPES[movement.kind]
                new.append(Posting(payment.id, key, None, type, movement.kind, movement.at, place, figures))
        for posted in said.values():
            stands = folded.net is None and posted.kind not in BLOCKING and not _is_silent(payment)
            new += self.corrections(payment.id, posted, posted.under(folded.external_id) if stands else {})
        return new

    def corrections(self, payment_id: int, posted: Posted, target: Sums) -> list[Posting]:
        """Money in comes first, so that a wallet is never overdrawn between the two halves of a move."""
        differences = []
        for place, (_, at) in (target | posted.sums).items():
            wanted, there = (sums[place][0] if place in sums else Figures() for sums in (target, posted.sums))
            if wanted != there:
                differences.append((wanted.plus(there, -1), place, at))
        new = []
        for figures, place, at in sorted(differences, key=lambda one: one[0].fee - one[0].amount - one[0].blocked):
            key = self._unused(changes.keys(posted.key, *map(money.plain, figures), *map(str, place)))
            new.append(Posting(payment_id, key, posted.key, ChangeType.CORRECTED, posted.kind, at, place, figures))
        return new

    def _keys(self, payment: PlannedPayment, movements: Sequence[Movement], said: dict[str, Posted]) -> list[str]:
        """A movement has its events' key. One with none takes over a posted key that no other claims, or a new one."""
        keys: dict[int, str] = {}
        claimed: set[str] = set()

        def claim(number: int, candidates: Iterable[str]) -> None:
            if number not in keys and (key := next((key for key in candidates if key not in claimed), None)):
                keys[number] = key
                claimed.add(key)

        places = {key: place for place, key in enumerate(said)}
        for number, movement in enumerate(movements):
            announced = [key for one in sorted(movement.entries, key=lambda one: one.id) if (key := one.movement_key)]
            own_kind = [key for key in announced if key not in said or said[key].kind == movement.kind]
            claim(number, sorted(own_kind, key=lambda key: places.get(key, len(places))))
        if unkeyed := [(number, movement) for number, movement in enumerate(movements) if number not in keys]:
            held = {event.movement_key for event in payment.events}
            payment_id = changes.best_id(payment.events)
            own = partial(changes.movement_keys, self.batch.source, payment.folded.direction, payment_id)
            for number, movement in unkeyed:
                claim(number, said.keys() & {next(own(movement))})
            # A key stays claimed, so each of these searches resumes where it stopped.
            posted = {kind: iter([key for key, one in said.items() if one.kind == kind]) for kind in MovementKind}
            new: dict[tuple[str, ...], Iterator[str]] = {}
            for number, movement in unkeyed:
                claim(number, posted[movement.kind])
                derived = new.setdefault((movement.kind, movement.id, movement.name), own(movement))
                claim(number, (key for key in derived if key not in self.used and key not in held))
        return [keys[number] for number in range(len(movements))]

    def _news(self, payment: PlannedPayment, moved: Sequence[Posting]) -> Iterator[Posting]:
        """The changes that move no money."""
        folded, stored = payment.folded, self.batch.stored
        before = [stored[event.id] for event in payment.events if event.id in stored]
        was = {self.batch.rows[event.row_id].state for event in before if event.row_id}

        def news(type: ChangeType, at: datetime, name: str = "", corrects: str | None = None) -> Posting:
            naming = self.batch.source, type, changes.best_id(payment.events), name
            key = self._unused(self.searches.setdefault(naming, changes.keys(*naming)))
            return Posting(payment.id, key, corrects, type, None, at, self._place(payment, at), Figures())

        if folded.state in OPEN:
            if not any(state in OPEN and RANK[State(state)] >= RANK[folded.state] for state in was):
                yield news(ChangeType.PENDING, folded.changed_at, folded.state)
        elif folded.state in _UNPAID:
            if was.isdisjoint(_UNPAID) and not any(one.movement == MovementKind.REVERSAL for one in moved):
                yield news(ChangeType.FAILED, folded.changed_at)
        elif folded.state == State.CONFLICT:
            if State.CONFLICT not in was:
                yield news(ChangeType.CONFLICTED, folded.changed_at)
        elif State.CONFLICT in was and not moved:  # What was posted proved right, and handlers must hear that too.
            rows = {event.row_id for event in before}
            told = (one for one in reversed(self.batch.posted) if one.payment_id in rows)
            conflicted = next((one.key for one in told if one.type == ChangeType.CONFLICTED), None)
            yield news(ChangeType.CORRECTED, folded.changed_at, corrects=conflicted)
        if folded.dispute and not any(one.type == ChangeType.DISPUTED for one in moved):
            known = Counter(case.stage for case in disputes_of(before))
            for case in disputes_of(payment.events):
                known[case.stage] -= 1
                if known[case.stage] < 0:
                    at = min(entry.at for entry in case.entries if entry.facts.dispute == case.stage)
                    yield news(ChangeType.DISPUTED, at, f"{case.id} {case.stage}")

    def _place(self, payment: PlannedPayment, at: datetime) -> Place:
        folded = payment.folded
        currency = folded.currency or self.batch.provider.currency
        return Place(folded.external_id, folded.account, currency, folded.direction, at.astimezone(self.zone).date())

    def _unused(self, keys: Iterator[str]) -> str:
        key = next(key for key in keys if key not in self.used)
        self.used.add(key)
        return key


def _is_silent(payment: PlannedPayment) -> bool:
    return bool(payment.answered_by) or payment.folded.kind in MIRRORS


def _emptied(source: str, row: StoredPayment, place: Place) -> handling.Payment:
    words = row.kind, place.direction, row.state, None, (), row.external_id, None, place.currency
    return handling.Payment(row.id, source, *words, None, ZERO, ZERO, ZERO)
