"""Works out whether a source's differences are open, explained or offset."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from ingest.actions.reconciliation.batches import batches
from ingest.actions.reconciliation.notes import Explanations
from ingest.actions.reconciliation.snapshots import manual_matches_of
from ingest.models.changes import Change
from ingest.models.payments import Payment
from ingest.models.reconciliations import Coverage, Difference, Line, Standing
from ingest.models.sources import Source
from ingest.rules import subjects
from ingest.rules.matching import Hint, Outcome
from ingest.rules.money import ZERO
from ingest.rules.offsets import Gap, offset
from ingest.rules.sides import MoneyIn
from ingest.rules.snapshots import MOVING


def live_differences(source: Source) -> QuerySet[Difference]:
    return Difference.objects.filter(source=source).exclude(standing=Standing.CORRECTED)


class Standings:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.links = {payment.pk: name for payment, name in manual_matches_of([source])}

    @cached_property
    def coverages(self) -> dict[int, Coverage]:
        applied = Coverage.objects.filter(source=self.source, is_applied=True)
        return applied.select_related("reconciliation").defer("reconciliation__reading").in_bulk()

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations([self.source])

    def subject(self, payment_id: int, external_id: str | None) -> str:
        return self.links.get(payment_id) or subjects.of_payment(payment_id, external_id)

    def subject_of(self, line: Line) -> str:
        """A line that the file lacks goes by the name that its payments are linked to, if they all are."""
        names = {self.links.get(payment_id) for payment_id in line.payment_ids}
        return (names.pop() if len(names) == 1 and not line.rows else None) or line.subject

    def judge(self, names: Iterable[str]) -> None:
        """Bring the standing of these subjects' differences up to date. Hold the source's lock."""
        for batch in batches(names):
            found = live_differences(self.source).filter(subject__any=batch).select_related("line")
            groups = defaultdict(list)
            for difference in found.order_by("day", "id"):
                difference.coverage = self.coverages[difference.coverage_id]
                difference.line.reconciliation = difference.coverage.reconciliation
                book = difference.coverage.is_bank_statement
                groups[difference.subject, difference.line.currency, book].append(difference)
            changes = self._changes({subject for subject, _, _ in groups})
            moves = defaultdict(list)
            for (subject, currency, _), differences in groups.items():
                for difference, standing in self._standings(differences, changes[subject, currency]):
                    if standing != difference.standing:
                        moves[standing].append(difference.pk)
            for standing, ids in moves.items():
                Difference.objects.filter(id__any=ids).update(standing=standing)

    def _standings(
        self, differences: Sequence[Difference], changes: Sequence[Any]
    ) -> Iterator[tuple[Difference, Standing]]:
        explained = {one.pk for one in differences if self.explanations.of(one.line)}
        measured = [one for one in differences if _is_measured(one.line)]
        gaps = []
        for one in measured:
            sign = MoneyIn(one.line.reconciliation.money_in).sign
            gaps.append(Gap(one.pk, one.line.booked or ZERO, one.line.moved or ZERO, sign, one.pk in explained))
        later = self._unseen(measured, changes) if measured and changes else []
        if any(one.line.outcome == Outcome.CONFLICT for one in measured):
            later.append(ZERO)  # The conflict has ended, which is news even if no money moved.
        cleared = offset(gaps, later, differences[0].line.currency)
        for one in differences:
            if one.pk in cleared:
                yield one, Standing.OFFSET
            else:
                yield one, Standing.EXPLAINED if one.pk in explained else Standing.OPEN

    def _unseen(self, differences: Sequence[Difference], changes: Sequence[Any]) -> list[Decimal]:
        """Each day's sum of the changes that no reconciliation has compared, from the first difference's period on."""
        own = [one.coverage for one in differences]
        first, net = min(one.reconciliation.days.first for one in own), own[-1].reconciliation.choices.net
        over_all_time = [one for one in own if not one.reconciliation.since and not one.reconciliation.until]
        seen_anyway = max((one.last_change_id for one in over_all_time), default=0)
        alike = [one for one in self.coverages.values() if one.is_bank_statement == own[0].is_bank_statement]
        sums: dict[date, Decimal] = defaultdict(Decimal)
        for change in changes:
            if change.id <= seen_anyway or (change.day < first and not over_all_time):
                continue
            if not any(change.id <= one.last_change_id and one.reconciliation.days.holds(change.day) for one in alike):
                sums[change.day] += change.net if net else change.amount
        return [sums[day] for day in sorted(sums) if sums[day]]

    def _changes(self, names: Collection[str]) -> dict[tuple[str, str], list[Any]]:
        ids = [pk for pk in map(subjects.payment_id, names) if pk]
        ids += [pk for pk, name in self.links.items() if name in names]
        joined = dict(Payment.with_merged.filter(merged_into__any=ids).values_list("id", "merged_into"))
        changes = Change.objects.filter(
            Q(external_id__any=list(names)) | Q(payment_id__any=[*ids, *joined]),
            source=self.source,
            movement__in=MOVING,
        )
        found = defaultdict(list)
        for one in changes.values_list(
            "id", "payment_id", "external_id", "currency", "day", "amount", "net", named=True
        ):
            found[self.subject(joined.get(one.payment_id, one.payment_id), one.external_id), one.currency].append(one)
        return found


def _is_measured(line: Line) -> bool:
    """Whether both its sides are known, so that sums can offset it."""
    if line.outcome == Outcome.UNREADABLE or Hint.OTHER_CURRENCY in line.hints:
        return False
    return None not in line.nets or not Payment.objects.filter(id__in=line.payment_ids, net=None).exists()
