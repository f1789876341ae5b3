"""Gives each row a subject: its external_id, or that of the payment which another id, or its amount, names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal

from django.db.models import Sum
from django.db.models.functions import Coalesce

from ingest.actions.reconciliation.batches import batches
from ingest.actions.reconciliation.snapshots import Snapshots, payments_of
from ingest.models.payments import Term
from ingest.models.sources import Source
from ingest.rules import subjects
from ingest.rules.content import storable
from ingest.rules.ledger.rows import Row
from ingest.rules.matching import Hint, rounded
from ingest.rules.snapshots import MOVING
from ingest.rules.terms import id_term

Groups = dict[str, list[Row]]


def by_name(rows: Sequence[Row]) -> Groups:
    """By the name that the file gives them, in its order."""
    groups: Groups = defaultdict(list)
    alike: Counter[tuple[date | None, Decimal | None]] = Counter()
    for row in rows:
        if row.standalone and not row.problem:
            alike[row.day, row.amount] += 1
            name = subjects.of_entry(row, alike[row.day, row.amount])
        else:
            name = storable(row.external_id or row.end_to_end_id) or subjects.of_place(storable(row.sheet), row.line)
        groups[name].append(row)
    return groups


def payments_named(sources: Sequence[Source], ids: Collection[str]) -> dict[str, set[tuple[int, str | None]]]:
    """The id and external_id of the payments that have each of these ids of the provider's."""
    terms = {id_term(storable(one)): one for one in ids}
    hits = list(Term.objects.filter(term__any=list(terms)).values_list("term", "payment_id"))
    names = dict(payments_of(sources).filter(id__any=[pk for _, pk in hits]).values_list("id", "external_id"))
    found = defaultdict(set)
    for term, pk in hits:
        if pk in names:
            found[terms[term]].add((pk, names[pk]))
    return found


class Regrouping:
    """Moves rows whose name no payment has under the subjects of their payments. `hints` says how each got there."""

    def __init__(self, groups: Groups, snapshots: Snapshots) -> None:
        self.groups, self.snapshots = groups, snapshots
        self.payments = payments_of(snapshots.sources)
        self.hints: dict[str, set[Hint]] = defaultdict(set)

    def by_other_ids(self) -> None:
        linked = set(self.snapshots.links.values())
        unknown = [name for names in batches(self.groups) for name in self._unknown(names) if name not in linked]
        for names in batches(unknown):
            rows = [row for name in names for row in self.groups[name]]
            by_id = payments_named(self.snapshots.sources, {one for row in rows for one in _ids(row)})
            words = {storable(one) for row in rows if row.standalone for one in _ids(row)}
            external_ids = words.difference(self._unknown(words))
            for name in names:
                for row in self.groups.pop(name):
                    found = {self.snapshots.subject(*payment) for one in _ids(row) for payment in by_id.get(one, ())}
                    found = found or (external_ids.intersection(_ids(row)) if row.standalone else set())
                    if len(found) == 1:
                        self._move(row, found.pop(), Hint.BY_OTHER_ID)
                    else:
                        self.groups[name].append(row)

    def by_amount(self, sign: int, net: bool) -> None:
        """A bank's entry goes to the movement of its day, direction and amount, if neither has a rival."""
        linked = set(self.snapshots.links.values())
        entries, claimed = defaultdict(list), Counter[tuple[str, Decimal]]()
        for name, rows in self.groups.items():
            for row in rows:
                if not row.standalone or not row.amount or row.problem or row.void:
                    continue
                if subjects.is_stand_in(name) and name not in linked and name not in self.hints:
                    entries[row.day, sign * row.amount].append(name)
                else:
                    claimed[name, sign * row.amount] += 1
        changes = self.snapshots.changes.filter(
            day__range=self.snapshots.period, happened_on__in={day for day, _ in entries if day}, movement__in=MOVING
        )
        # A correction counts with the change that it amends.
        sums = changes.values_list(
            Coalesce("corrects", "id"), "payment_id", "external_id", "currency", "happened_on"
        ).annotate(total=Sum("net" if net else "amount"))
        movements = defaultdict(list)
        for _, payment_id, external_id, currency, day, total in sums.iterator():
            subject, amount = self.snapshots.subject(payment_id, external_id), rounded(total, currency)
            if claimed[subject, amount]:
                claimed[subject, amount] -= 1
            elif (day, amount) in entries:
                movements[day, amount].append((subject, currency))
        for key, (name, *rivals) in entries.items():
            if not rivals and len(movements[key]) == 1:
                subject, currency = movements[key][0]
                if self.groups[name][0].currency in ("", currency):
                    self._move(self.groups.pop(name)[0], subject, Hint.BY_AMOUNT)

    def _unknown(self, names: Collection[str]) -> list[str]:
        known = set(self.payments.filter(external_id__any=list(names)).values_list("external_id", flat=True))
        return [name for name in names if name not in known]

    def _move(self, row: Row, subject: str, hint: Hint) -> None:
        self.groups[subject].append(row)
        self.hints[subject].add(hint)


def _ids(row: Row) -> list[str]:
    return [one for one in (row.end_to_end_id, row.external_id, *row.ids) if one]
