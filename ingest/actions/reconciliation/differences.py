"""Open differences: the lines that did not match, kept per source until they are corrected, offset or explained."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.batches import batches
from ingest.actions.reconciliation.standings import Standings, live_differences
from ingest.models import bulk
from ingest.models.changes import Change
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.reconciliations import Coverage, Difference, DifferenceCursor, Line, Reconciliation, Standing
from ingest.models.sources import Source
from ingest.rules import subjects
from ingest.rules.matching import Outcome
from ingest.scope import covers, unscoped


def open_differences(source: Source) -> QuerySet[Difference]:
    """As of now, oldest first. Each has its `day`, its `owner`, and its figures in its `line`."""
    catch_up(timezone.now(), source)
    return Difference.objects.filter(source=source, standing=Standing.OPEN).select_related("line").order_by("day", "id")


def standings_of(reconciliation: Reconciliation) -> dict[str, int]:
    """How many of its differences have each standing now, and under `elsewhere` its sources' other open ones."""
    own = Q(coverage__reconciliation=reconciliation)
    counts = {standing.value: Count("id", filter=own & Q(standing=standing)) for standing in Standing}
    everything = Difference.objects.filter(own | Q(standing=Standing.OPEN), source__in=reconciliation.sources.all())
    return everything.aggregate(**counts, elsewhere=Count("id", filter=~own))


def history_of(line: Line) -> QuerySet[Difference]:
    """Its own difference, and those of other periods that have its subject."""
    names = [line.subject, *Difference.objects.filter(line=line).values_list("subject", flat=True)]
    alike = Difference.objects.filter(source__in=line.reconciliation.sources.all(), subject__in=names)
    return alike.select_related("line__reconciliation", "owner").order_by("-day", "-id")[:24]


@unscoped()
def catch_up(now: datetime, *only: Source, wait: bool = True) -> None:
    """Take in the reconciliations that have finished, and the changes that have come, since the last time.

    Without `wait`, it passes over a source whose differences someone else is writing.
    """
    covered = Coverage.objects.filter(source=OuterRef("pk"))
    unseen = Change.objects.filter(source=OuterRef("source"), pk__gt=OuterRef("last_change_id"))
    behind = DifferenceCursor.objects.filter(Exists(unseen), source=OuterRef("pk"))
    # A conflict can end without a change, when what was posted turns out to be right.
    conflicts = Difference.objects.filter(source=OuterRef("pk"), standing=Standing.OPEN, line__outcome=Outcome.CONFLICT)
    due = Source.objects.filter(Exists(covered.filter(is_applied=False)) | Exists(behind) | Exists(conflicts))
    for source in (due.filter(pk__in=[one.pk for one in only]) if only else due).order_by("pk"):
        with transaction.atomic():
            own = DifferenceCursor.objects.filter(source=source)
            if not wait and not own.select_for_update(skip_locked=True).first() and own.exists():
                continue
            cursor = lock(source)
            for coverage in Coverage.objects.filter(source=source, is_applied=False).order_by("reconciliation_id"):
                _apply(coverage, now)
            _follow_journal(cursor)


def lock(source: Source) -> DifferenceCursor:
    """A source's differences have one writer at a time, until its transaction ends."""
    DifferenceCursor.objects.bulk_create([DifferenceCursor(source=source)], ignore_conflicts=True)
    return DifferenceCursor.objects.select_for_update().get(source=source)


@unscoped()
def reconsider(lines: Sequence[Line], payments: Iterable[Payment] = ()) -> None:
    """Call it in the transaction that writes a note on one reconciliation's lines, or links or unlinks payments."""
    for source in lines[0].reconciliation.sources.order_by("pk"):
        lock(source)
        standings = Standings(source)
        names = {name for line in lines for name in (line.subject, standings.subject_of(line))}
        if payments:
            names.update(subjects.of_payment(payment.pk, payment.external_id) for payment in payments)
            unlisted = live_differences(source).filter(subject__any=list(names), line__rows=0).select_related("line")
            bulk.update(Difference, [{"id": one.pk, "subject": standings.subject_of(one.line)} for one in unlisted])
        standings.judge(names)


@transaction.atomic
def assign(actor: Actor, differences: QuerySet[Difference], owner: User | None) -> int:
    """Returns how many changed hands."""
    moving = list(differences.exclude(owner=owner).values_list("pk", flat=True))
    if owner and not covers(owner.scope, list(differences.values_list("coverage__reconciliation__sources", flat=True))):
        raise ActionError(_("%(name)s has no access to this source.") % {"name": owner})
    if moving:
        Difference.objects.filter(pk__in=moving).update(owner=owner)
        record(actor, "difference.assign", owner=owner and owner.username, differences=moving)
    return len(moving)


def _apply(coverage: Coverage, now: datetime) -> None:
    """A difference that is found again keeps its age and owner. One that its days no longer show is corrected."""
    source, reconciliation, standings = coverage.source, coverage.reconciliation, Standings(coverage.source)
    earlier = live_differences(source).filter(coverage__is_bank_statement=coverage.is_bank_statement)
    replaced: dict[tuple[str, str], list[int]] = defaultdict(list)
    overlapping: dict[tuple[Any, ...], int] = {}
    days, of_coverage = reconciliation.days, standings.coverages
    named = set() if days.is_bounded else set(reconciliation.lines.values_list("external_id", flat=True))
    touched = set()
    columns = ("id", "coverage_id", "day", "subject", "line__currency", "line__outcome", "line__booked", "line__moved")
    for pk, coverage_id, day, subject, currency, *figures in earlier.values_list(*columns).iterator():
        before = of_coverage[coverage_id].reconciliation.days
        if days.is_bounded:
            is_replaced = days.covers(before) or (days.holds(day) and before.holds(day))
        else:  # A file with no dates speaks only of its own ids, and of what was not in the last such file.
            is_replaced = subject in named or (not before.is_bounded and subjects.is_stand_in(subject))
        if is_replaced:
            replaced[subject, currency].append(pk)
        elif days.overlaps(before):
            overlapping[subject, currency, *figures] = pk
        touched.add(subject)

    zone = ZoneInfo(source.time_zone)
    undated = min(days.last, now.astimezone(zone).date())
    for lines in batches(_differing(coverage)):
        new, found_again = [], []
        for line in lines:
            subject = standings.subject_of(line)
            touched.add(subject)
            columns_now = {"coverage_id": coverage.pk, "line_id": line.pk, "subject": subject}
            same = overlapping.pop((subject, line.currency, line.outcome, line.booked, line.moved), None)
            if same or replaced[subject, line.currency]:
                found_again.append({"id": same or replaced[subject, line.currency].pop()} | columns_now)
            else:
                first = {"source_id": source.pk, "standing": Standing.OPEN, "day": line.day or undated}
                new.append(columns_now | first | {"found_in_id": reconciliation.pk})
        bulk.update(Difference, found_again)
        bulk.insert(Difference, new)
    Difference.objects.filter(id__any=[pk for ids in replaced.values() for pk in ids]).update(
        standing=Standing.CORRECTED
    )
    Coverage.objects.filter(pk=coverage.pk).update(is_applied=True)
    Standings(source).judge(touched)


def _differing(coverage: Coverage) -> Iterable[Line]:
    """A line belongs to its payment's source. With none, to the first of the sources that have its currency."""
    sources = list(coverage.reconciliation.sources.order_by("name"))
    by_currency = {source.rules.currency: source.pk for source in reversed(sources)}
    for lines in batches(coverage.reconciliation.lines.exclude(outcome=Outcome.MATCHED).order_by("id").iterator()):
        firsts = [line.payment_ids[0] for line in lines if line.payment_ids and len(sources) > 1]
        homes = dict(Payment.with_merged.filter(id__any=firsts).values_list("id", "source_id"))
        for line in lines:
            home = homes.get(line.payment_ids[0]) if line.payment_ids else None
            if (home or by_currency.get(line.currency, sources[0].pk)) == coverage.source_id:
                yield line


def _follow_journal(cursor: DifferenceCursor) -> None:
    source, standings = cursor.source, Standings(cursor.source)
    live = live_differences(source)
    changes = Change.objects.filter(source=source)
    last = changes.aggregate(n=Max("id", default=0))["n"]
    # What came before the first reconciliation was seen by it.
    start = cursor.last_change_id or min((one.last_change_id for one in standings.coverages.values()), default=last)
    new = changes.filter(id__gt=start, id__lte=last).exclude(movement=None)
    for batch in batches(new.values_list("payment_id", "external_id", "payment__end_to_end_id").iterator()):
        names = {standings.subject(pk, external_id): end_to_end_id for pk, external_id, end_to_end_id in batch}
        # A row that had only an end-to-end id takes its payment's subject, once that payment has come.
        by_end_to_end_id = {end_to_end_id: name for name, end_to_end_id in names.items() if end_to_end_id}
        waiting = live.filter(subject__any=list(by_end_to_end_id)).values_list("id", "subject")
        bulk.update(Difference, [{"id": pk, "subject": by_end_to_end_id[subject]} for pk, subject in waiting])
        standings.judge(names)
    conflicts = live.filter(standing=Standing.OPEN, line__outcome=Outcome.CONFLICT)
    standings.judge(set(conflicts.values_list("subject", flat=True)))
    DifferenceCursor.objects.filter(pk=cursor.pk).update(last_change_id=last)
