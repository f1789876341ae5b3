"""Makes a reconciliation's lines and totals, a batch at a time, from one snapshot of the payments."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, datetime
from itertools import groupby, islice
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from django.db import connection, transaction
from django.db.models import Max, Q

from ingest.actions.reconciliation.manual_matches import manual_matches_of
from ingest.actions.reconciliation.snapshots import Snapshots
from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.reconciliations import Line, Reconciliation, Stage
from ingest.models.sources import Source, newest_first
from ingest.rules.content import storable
from ingest.rules.ledger.reading import read_ledger
from ingest.rules.ledger.rows import Row
from ingest.rules.matching import Hint, Match, Outcome, Totals, match, unlisted

T = TypeVar("T")
Progress = Callable[[int], None]  # Takes a percentage.

BATCH = 2000
PROBLEMS_A_LINE = 20
READ, MATCHED = 25, 95  # Roughly the percentage done when the file is read, and when its rows are answered.


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction in which payments hold still, so that the totals tie out while deliveries keep coming."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def compare(reconciliation: Reconciliation, data: bytes, now: datetime, progress: Progress) -> None:
    """Call it inside `snapshot()`. If the file is refused, nothing has been written."""
    sources = list(reconciliation.sources.order_by("name"))
    ledger = read_ledger(data, reconciliation.choices, ZoneInfo(sources[0].time_zone))
    progress(READ)

    first, last = reconciliation.since, reconciliation.until
    if not first and not last:
        days = {row.day for row in ledger.rows if row.day}
        first, last = min(days, default=None), max(days, default=None)

    comparison = Comparison(reconciliation, sources, ledger.rows)
    comparison.answer_rows(progress)
    if ledger.has_amounts or first or last:  # A bare list of ids asks only about those ids.
        comparison.answer_unlisted(first, last)

    reconciliation.reading = ledger.to_json()
    reconciliation.first_day, reconciliation.last_day = first, last
    reconciliation.stored_totals = {currency: totals.to_json() for currency, totals in comparison.totals.items()}
    reconciliation.last_payment_id = Payment.with_merged.filter(source__in=sources).aggregate(n=Max("id"))["n"] or 0
    reconciliation.stage, reconciliation.refusal, reconciliation.finished_at = Stage.FINISHED, None, now
    reconciliation.save()


class Comparison:
    def __init__(self, reconciliation: Reconciliation, sources: Sequence[Source], rows: Sequence[Row]) -> None:
        self.reconciliation = reconciliation
        self.sources = sources
        self.net = reconciliation.choices.net
        self.attempts = Snapshots(sources, reconciliation.until)
        self.first_delivery = min(map(_first_delivery, sources))
        self.totals: dict[str, Totals] = defaultdict(Totals)
        self.answered: set[int] = set()

        # By external_id, in the file's order. A row with no id stands alone.
        self.groups: dict[str | int, list[Row]] = defaultdict(list)
        for position, row in enumerate(rows):
            self.groups[storable(row.external_id) or position].append(row)
        # A payment that the file names itself stays under that name, so that it never counts twice.
        self.linked = {
            payment.pk: external_id
            for payment, external_id in manual_matches_of(sources)
            if external_id in self.groups and payment.external_id not in self.groups
        }

    def answer_rows(self, progress: Progress) -> None:
        for number, keys in enumerate(_batches(self.groups)):
            progress(READ + (MATCHED - READ) * number * BATCH // len(self.groups))
            ids = {key for key in keys if isinstance(key, str)}
            linked = [payment_id for payment_id, external_id in self.linked.items() if external_id in ids]
            payments = list(self.attempts.find(Q(external_id__any=list(ids)) | Q(pk__in=linked)).order_by("id"))
            attempts, found = self.attempts.of(payments), defaultdict(list)
            for payment in payments:
                if payment.id not in self.linked or self.linked[payment.id] in ids:
                    found[self.linked.get(payment.id, payment.external_id)].append(attempts[payment.id])
            currency = self.sources[0].rules.currency
            self._write([line for key in keys for line in match(self.groups[key], found[key], currency, self.net)])

    def answer_unlisted(self, first: date | None, last: date | None) -> None:
        others = (payment for payment in self.attempts.maybe_settled(first, last) if payment.id not in self.answered)
        groups = (list(group) for _, group in groupby(others, lambda p: (p.external_id or p.id, p.currency)))
        for batch in _batches(groups):
            attempts, lines = self.attempts.of([payment for group in batch for payment in group]), []
            for group in batch:
                own = (attempts[payment.id] for payment in group)
                inside = [a for a in own if a.settled_on and (first or date.min) <= a.settled_on <= (last or date.max)]
                if inside:
                    lines.append(unlisted(group[0].external_id, inside, self.net))
            self._write(lines)

    def _write(self, lines: Sequence[Match]) -> None:
        for line in lines:
            self.totals[line.currency].add(line)
            if line.rows:
                self.answered.update(attempt.id for attempt in line.attempts)
        bulk.insert(Line, [self._columns(line) for line in lines])

    def _columns(self, line: Match) -> dict[str, Any]:
        row = line.rows[0] if line.rows else None
        problems = [{"sheet": r.sheet, "line": r.line, **asdict(r.problem)} for r in line.rows if r.problem]
        return {
            "reconciliation_id": self.reconciliation.pk,
            "outcome": line.outcome,
            "external_id": line.external_id and storable(line.external_id),
            "currency": line.currency,
            "expected": line.expected,
            "actual": line.actual,
            "payment_ids": [attempt.id for attempt in line.attempts],
            "states": [attempt.state for attempt in line.attempts],
            "nets": [attempt.net for attempt in line.attempts],
            "hints": line.hints + self._hints(line),
            "rows": len(line.rows),
            "sheet": row.sheet if row else "",
            "line": row and row.line,
            "day": row.day if row else line.attempts[0].settled_on,
            "end_to_end_id": row.end_to_end_id if row else "",
            "problems": problems[:PROBLEMS_A_LINE] or None,
        }

    def _hints(self, line: Match) -> list[Hint]:
        if line.outcome != Outcome.ONLY_IN_LEDGER:
            return [Hint.LINKED] if any(attempt.id in self.linked for attempt in line.attempts) else []
        patterns = [source.rules.external_id_pattern for source in self.sources]
        hints = {
            Hint.DISCARDED_ID: all(p and not re.fullmatch(p, line.external_id or "") for p in patterns),
            Hint.BEFORE_FIRST_DELIVERY: any(row.day and row.day < self.first_delivery for row in line.rows),
        }
        return [hint for hint, applies in hints.items() if applies]


def _first_delivery(source: Source) -> date:
    at = newest_first(Event.objects.all(), source).values_list("received_at", flat=True).last()
    return at.astimezone(ZoneInfo(source.time_zone)).date() if at else date.max


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch
