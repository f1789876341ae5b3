"""Makes a reconciliation's lines and totals, a batch at a time, from one snapshot of the payments."""

import gc
import json
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.db import connection, transaction
from django.db.models import Count, Max, Q, Sum

from ingest.actions.reconciliation.batches import batches
from ingest.actions.reconciliation.grouping import Regrouping, by_name
from ingest.actions.reconciliation.snapshots import Snapshots, manual_matches_of
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.reconciliations import Coverage, Line, Reconciliation, Stage
from ingest.models.sources import Source, newest_first
from ingest.rules import subjects
from ingest.rules.bridge import Subtotal, Totals
from ingest.rules.content import storable
from ingest.rules.ledger.reading import Ledger, read_ledger
from ingest.rules.ledger.rows import Row
from ingest.rules.matching import NO_CURRENCY, Hint, Match, Outcome, match, unlisted
from ingest.rules.money import ZERO
from ingest.rules.sides import MoneyIn, Sides
from ingest.rules.snapshots import PaymentSnapshot, Period

Progress = Callable[[int], None]  # Takes a percentage.

PROBLEMS_A_LINE = 20
READ, MATCHED = 25, 95  # Roughly the percentage done when the file is read, and when its rows are answered.
# COPY is far quicker than INSERT. Its columns are in the order of `Comparison._columns`.
COLUMNS = (
    "reconciliation_id, outcome, external_id, other_name, currency, expected, actual, booked, moved, moved_on,"
    " payment_ids, states, nets, hints, rows, sheet, line, day, end_to_end_id, problems"
)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A file's rows hold no cycles, and the garbage collector would walk them all again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction in which payments hold still, so that the totals tie out while deliveries keep coming."""
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if is_outermost:
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


@_seldom_collecting()
def compare(reconciliation: Reconciliation, data: bytes, now: datetime, progress: Progress) -> None:
    """Call it inside `snapshot()`. If the file is refused, nothing has been written."""
    sources = list(reconciliation.sources.order_by("name"))
    ledger = read_ledger(data, reconciliation.choices, ZoneInfo(sources[0].time_zone))
    progress(READ)

    first, last = reconciliation.since, reconciliation.until
    is_bank_statement = ledger.is_bank_statement
    if is_inferred := not first and not last:
        days = {row.day for row in ledger.rows if row.day}.union(ledger.period or ())
        first, last = min(days, default=None), max(days, default=None)
        if is_bank_statement:  # It lists what moved on its days, never a payment's whole life.
            reconciliation.since, reconciliation.until, is_inferred = first, last, False
    reconciliation.first_day, reconciliation.last_day = first, last

    comparison = Comparison(reconciliation, sources, ledger.rows)
    comparison.answer_rows(progress)
    if ledger.has_amounts or first or last:  # A bare list of ids asks only about those ids.
        comparison.answer_unlisted()
    if is_inferred and first and last:
        reconciliation.left_out = comparison.count_left_out(first, last)
    reconciliation.money_in = comparison.judge_directions(ledger)

    is_unjudged = reconciliation.money_in == MoneyIn.IGNORE and not reconciliation.choices.money_in
    reconciliation.reading = ledger.to_json() | {"mixed_signs": is_unjudged and comparison.sides.are_mixed}
    reconciliation.stored_totals = {currency: totals.to_json() for currency, totals in comparison.totals().items()}
    reconciliation.last_payment_id = Payment.with_merged.filter(source__in=sources).aggregate(n=Max("id"))["n"] or 0
    reconciliation.stage, reconciliation.refusal, reconciliation.finished_at = Stage.FINISHED, None, now
    reconciliation.save()
    if ledger.has_amounts and not reconciliation.is_trial:
        for source in sources:
            seen = Change.objects.filter(source=source).aggregate(n=Max("id", default=0))["n"]
            Coverage.objects.create(
                reconciliation=reconciliation, source=source, is_bank_statement=is_bank_statement, last_change_id=seen
            )


class Comparison:
    def __init__(self, reconciliation: Reconciliation, sources: Sequence[Source], rows: Sequence[Row]) -> None:
        self.reconciliation, self.sources, self.choices = reconciliation, sources, reconciliation.choices
        currencies = {source.rules.currency for source in sources}
        self.currency = currencies.pop() if len(currencies) == 1 else NO_CURRENCY
        self.first_delivery = min(map(_first_delivery, sources))
        self.sides = Sides()
        self.file_sums: dict[str, Decimal] = defaultdict(Decimal)
        self.unanswered: dict[str, set[str]] = {}  # The currencies of a subject's payments that none of its rows has.

        self.groups = by_name(rows)
        links = [(payment, name) for payment, name in manual_matches_of(sources) if name in self.groups]
        # A payment that the file names itself stays under that name, so that it never counts twice.
        self.links = {payment.pk: name for payment, name in links if payment.external_id not in self.groups}
        self.snapshots = Snapshots(sources, Period.of(reconciliation.since, reconciliation.until), self.links)
        regrouping = Regrouping(self.groups, self.snapshots)
        regrouping.by_other_ids()
        if any(row.standalone for row in rows):
            regrouping.by_amount(-1 if self.choices.money_in == MoneyIn.DEBIT else 1, self.choices.net)
        self.hints = regrouping.hints
        for payment, name in links:
            self.hints[name].add(Hint.LINKED if payment.pk in self.links else Hint.LINK_UNUSED)

    def answer_rows(self, progress: Progress) -> None:
        done = 0
        for names in batches(self.groups):
            progress(READ + (MATCHED - READ) * done // len(self.groups))
            found = self.snapshots.of(names)
            self._write([(name, line) for name in names for line in self._answer(name, found)])
            done += len(names)

    def _answer(self, name: str, found: dict[str, list[PaymentSnapshot]]) -> list[Match]:
        rows, payments = self.groups[name], found.get(name, ())
        lines = match(rows, payments, self.currency, self.choices.net)
        if len(lines[0].payments) < len(payments):
            self.unanswered[name] = {one.currency for one in payments} - {line.currency for line in lines}
        for line in lines:
            self.sides.see(line)
            for row in line.rows:
                self.file_sums[line.currency] += row.amount or ZERO
            if name in self.hints:
                line.hints += sorted(self.hints[name])
            if line.outcome is Outcome.ONLY_IN_LEDGER:
                line.hints += self._why_none_came(line.rows)
        return lines

    def answer_unlisted(self) -> None:
        for lines in batches(self._unlisted(self.reconciliation.days)):
            self._write(lines)

    def count_left_out(self, first: date, last: date) -> int:
        """Payments that the file lacks, and whose money moved in the rest of the months that its dates touch."""
        months = Period(first.replace(day=1), last.replace(day=monthrange(last.year, last.month)[1]))
        rests = [Period(months.first, first - date.resolution)] if months.first < first else []
        rests += [Period(last + date.resolution, months.last)] if last < months.last else []
        return len({one.id for rest in rests for _, line in self._unlisted(rest) for one in line.payments})

    def _unlisted(self, period: Period) -> Iterator[tuple[str, Match]]:
        snapshots, net = Snapshots(self.sources, period, self.links), self.choices.net
        absent = {name for name in snapshots.moving() if name not in self.groups}
        for names in batches(sorted(absent.union(name for name, lacking in self.unanswered.items() if lacking))):
            for name, payments in sorted(snapshots.of(names).items()):
                moved = [one for one in payments if one.is_settled or one.amount(net) or (one.net is None and one.day)]
                for currency in sorted({one.currency for one in moved}):
                    if name in absent or currency in self.unanswered[name]:
                        yield name, unlisted([one for one in moved if one.currency == currency], net)

    def judge_directions(self, ledger: Ledger) -> MoneyIn:
        """Only now is it known which side means money in, so the lines on the other side are corrected in place."""
        stated = self.choices.money_in or (MoneyIn.CREDIT if ledger.names_money_in else "")
        money_in = self.sides.money_in(stated, ledger.has_sides)
        if money_in.sign and self.sides.votes[money_in is MoneyIn.DEBIT]:
            alike = Q(booked__gt=0, moved__gt=0) | Q(booked__lt=0, moved__lt=0)
            unlike = Q(booked__gt=0, moved__lt=0) | Q(booked__lt=0, moved__gt=0)
            wrong = self.reconciliation.lines.filter(alike if money_in is MoneyIn.DEBIT else unlike)
            wrong = wrong.exclude(hints__contains=[Hint.NO_SIDE])
            wrong.filter(outcome=Outcome.MATCHED).update(outcome=Outcome.WRONG_DIRECTION)
        return money_in

    def totals(self) -> dict[str, Totals]:
        sums = [Sum(column, default=ZERO) for column in ("expected", "actual", "moved")]
        parts = self.reconciliation.lines.values_list("currency", "outcome").annotate(Count("id"), *sums)
        totals: dict[str, Totals] = {}
        for currency, outcome, count, expected, actual, moved in parts:
            own = totals.setdefault(currency, Totals(file_sum=self.file_sums[currency]))
            own.outcomes[Outcome(outcome)] = Subtotal(count, expected, actual)
            own.moved = (own.moved or ZERO) + moved
        return totals

    def _write(self, lines: Iterable[tuple[str, Match]]) -> None:
        statement = f"COPY {Line._meta.db_table} ({COLUMNS}) FROM STDIN"
        with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
            for name, line in lines:
                copy.write_row(self._columns(name, line))

    def _columns(self, name: str, line: Match) -> tuple[Any, ...]:
        row, payments = line.rows[0] if line.rows else None, line.payments
        if row and (row.external_id == name or not payments or subjects.is_stand_in(name)):
            external_id = storable(row.external_id) or None
        else:
            external_id = None if subjects.is_stand_in(name) else name
        problems = None
        if line.outcome is Outcome.UNREADABLE:
            flawed = [{"sheet": r.sheet, "line": r.line, **asdict(r.problem)} for r in line.rows if r.problem]
            problems = json.dumps(flawed[:PROBLEMS_A_LINE])
        return (
            self.reconciliation.pk,
            line.outcome.value,
            external_id,
            None if name == external_id else name,
            line.currency,
            line.booked and abs(line.booked),
            line.moved and abs(line.moved),
            line.booked,
            line.moved,
            line.moved_on,
            *_arrays(payments),
            "{" + ",".join(line.hints) + "}",
            len(line.rows),
            row.sheet if row else "",
            row and row.line,
            row.day if row else payments[0].day,
            row.end_to_end_id if row else "",
            problems,
        )

    def _why_none_came(self, rows: Sequence[Row]) -> list[Hint]:
        written = "" if rows[0].standalone else rows[0].external_id
        patterns = [source.rules.external_id_pattern for source in self.sources]
        hints = {
            Hint.DISCARDED_ID: written and all(p and not re.fullmatch(p, written) for p in patterns),
            Hint.BEFORE_FIRST_DELIVERY: any(row.day and row.day < self.first_delivery for row in rows),
        }
        return [hint for hint, applies in hints.items() if applies]


def _arrays(payments: Sequence[PaymentSnapshot]) -> list[str]:
    """Their ids, states and nets as PostgreSQL writes arrays. psycopg takes several times as long over lists."""
    if len(payments) == 1 and (one := payments[0]).net is not None:
        return [f"{{{one.id}}}", f"{{{one.state}}}", f"{{{one.net}}}"]
    rows = [(str(one.id), one.state, "NULL" if one.net is None else str(one.net)) for one in payments]
    return ["{" + ",".join(row[column] for row in rows) + "}" for column in range(3)]


def _first_delivery(source: Source) -> date:
    at = newest_first(Event.objects.all(), source).values_list("received_at", flat=True).last()
    return at.astimezone(ZoneInfo(source.time_zone)).date() if at else date.max
