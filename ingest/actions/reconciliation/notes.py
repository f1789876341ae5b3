"""Finds the notes on a line. A note carries over while the difference, and the days it is about, stay the same."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ingest.models.reconciliations import Explanation, Line, Reconciliation
from ingest.models.sources import Source
from ingest.rules.snapshots import Period


class Explanations:
    """Those in force on the reconciliations of any of these sources. `about` spares reading other lines' notes."""

    def __init__(self, sources: Iterable[Source], about: Line | None = None) -> None:
        related = Reconciliation.objects.filter(sources__in=sources)
        in_force = Explanation.objects.filter(line__reconciliation__in=related, withdrawn_at=None)
        if about:
            in_force = in_force.filter(line__external_id=about.external_id)
        self.notes: dict[Hashable, list[Explanation]] = defaultdict(list)
        for note in in_force.select_related("line").order_by("id"):
            self.notes[_difference(note.line)].append(note)
        days = related.values_list("id", "first_day", "last_day") if self.notes else []
        self.days = {pk: Period.of(first, last) for pk, first, last in days}

    def of(self, line: Line) -> list[Explanation]:
        return [
            note
            for note in self.notes.get(_difference(line), ())
            if self.days[note.line.reconciliation_id].overlaps(self.days[line.reconciliation_id])
        ]


def _difference(line: Line) -> Hashable:
    # A row with no id is known only by its place, which another file may fill with something else.
    place = None if line.external_id or line.payment_ids else (line.day, str(line.problems))
    return line.subject, place, line.outcome, line.currency, line.expected, line.actual
