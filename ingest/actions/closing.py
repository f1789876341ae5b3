"""Closes a source's days. The journal's writer then books later news of them on the first open day."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum, auto
from zoneinfo import ZoneInfo

from django.db.models import Max, Min, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from ingest.actions import coverage, quarantine, recovery
from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.projection import writing
from ingest.actions.reasons import required_reason
from ingest.actions.reconciliation.differences import open_differences
from ingest.actions.statement import unknown_on_open_days
from ingest.models.changes import Change
from ingest.models.closings import Closing
from ingest.models.deliveries import Unread
from ingest.models.events import Event
from ingest.models.reconciliations import Coverage, Reconciliation, Stage
from ingest.models.sources import Source
from ingest.scope import unscoped

DAY = timedelta(days=1)
IN_FLIGHT = timedelta(minutes=1)  # A busy source always has a delivery that came a moment ago.


class LooseEnd(StrEnum):
    UNRECONCILED = auto()
    DIFFERENCES = auto()
    DISAGREEING_FILES = auto()
    UNCHECKED = auto()
    ABSENT = auto()
    UNKNOWN_NET = auto()
    UNREAD = auto()
    UNREADABLE = auto()
    RECOVERABLE = auto()
    REBUILD = auto()


@dataclass(frozen=True)
class Review:
    """What closing a source through a day would close, and what is still open in those days."""

    source: Source
    first_day: date
    through: date
    loose_ends: dict[str, int]
    unreconciled_days: list[date]
    unknown_payments: list[tuple[int, date]]


@unscoped()
def review(source: Source, through: date, now: datetime) -> Review:
    _require_closable(source, through, now)
    first = _first_open_day(source, through)
    zone = ZoneInfo(source.time_zone)
    end = datetime.combine(through + DAY, time.min, zone)
    received = Q(received_at__lt=end)
    if source.closed_through:
        received &= Q(received_at__gte=datetime.combine(first, time.min, zone))
    unreconciled = _unreconciled_days(source, first, through)
    unknown = unknown_on_open_days([source], date.min, through)
    first = min([first, *(day for _pk, day in unknown)])
    days = coverage.days_of(source, first, through)
    counts = {
        LooseEnd.UNRECONCILED: len(unreconciled),
        LooseEnd.DIFFERENCES: open_differences(source).filter(day__lte=through).count(),
        LooseEnd.DISAGREEING_FILES: _disagreeing_files(source, first, through),
        LooseEnd.UNCHECKED: sum(not day.checked_at for day in days) if source.has_api else 0,
        LooseEnd.ABSENT: sum(day.absent for day in days),
        LooseEnd.UNKNOWN_NET: len({pk for pk, _day in unknown}),
        LooseEnd.UNREAD: Unread.objects.filter(
            source=source, delivery__received_at__lt=max(end, now - IN_FLIGHT)
        ).count(),
        LooseEnd.UNREADABLE: Event.objects.filter(received, source=source, problem__isnull=False).count(),
        LooseEnd.RECOVERABLE: int(quarantine.held(source).filter(received).exists() and recovery.is_worthwhile(source)),
        LooseEnd.REBUILD: source.rebuilds.filter(finished_at=None).count(),
    }
    return Review(source, first, through, {str(kind): n for kind, n in counts.items() if n}, unreconciled, unknown)


def close(actor: Actor, seen: Review, reason: str, now: datetime) -> Closing:
    """Loose ends do not prevent it: those that the person saw are kept with the closing."""
    source, reason = seen.source, required_reason(reason)
    closed_before = source.closed_through
    with writing(source):
        _require_closable(source, seen.through, now)
        if source.closed_through != closed_before:
            raise ActionError(_("Someone closed or reopened this source meanwhile. Check it and try again."))
        unknown = unknown_on_open_days([source], date.min, seen.through)
        closing = Closing.objects.create(
            source=source,
            first_day=min(seen.first_day, _first_open_day(source, seen.through)),
            through=seen.through,
            author=actor.name[:200],
            reason=reason,
            closed_at=now,
            loose_ends=seen.loose_ends,
            unknown_payments=[(pk, day.isoformat()) for pk, day in unknown],
        )
        _close_through(source, seen.through)
        record(actor, "closing.close", closing, reason, through=seen.through, loose_ends=seen.loose_ends)
    return closing


def reopen(actor: Actor, closing: Closing, reason: str, now: datetime) -> None:
    """Late news stays on the day that it was booked on, since the journal is never edited."""
    source, reason = closing.source, required_reason(reason)
    with writing(source):
        closing.refresh_from_db()
        if closing.reopened_at:
            raise ActionError(_("%(name)s has already reopened these days.") % {"name": closing.reopened_by})
        if closing.through != source.closed_through:
            raise ActionError(_("Later days are closed too. Reopen those first."))
        closing.reopened_at, closing.reopened_by, closing.reopening_reason = now, actor.name[:200], reason
        closing.save()
        standing = Closing.objects.filter(source=source, reopened_at=None)
        _close_through(source, standing.aggregate(day=Max("through"))["day"])
        record(actor, "closing.reopen", closing, reason, through=closing.through)


def next_month_ends(now: datetime) -> list[tuple[Source, date | None]]:
    """Each source with the last day of its first open month, if that month is over."""
    first_change = Change.objects.filter(source=OuterRef("pk")).order_by("day").values("day")[:1]
    ends: list[tuple[Source, date | None]] = []
    for source in Source.objects.annotate(first_day=Subquery(first_change)).order_by("name"):
        first = source.closed_through + DAY if source.closed_through else source.first_day
        end = first and first.replace(day=monthrange(first.year, first.month)[1])
        ends.append((source, end if end and end < source.day_of(now) else None))
    return ends


def reconciliations_of(source: Source, first: date, last: date) -> QuerySet[Reconciliation]:
    """Those that looked at some of these days. A trial run does not count."""
    finished = Reconciliation.objects.filter(sources=source, stage=Stage.FINISHED, is_trial=False)
    return finished.filter(first_day__lte=last, last_day__gte=first).order_by("id")


def _close_through(source: Source, day: date | None) -> None:
    source.closed_through = day
    source.save(update_fields=["closed_through"])


def _require_closable(source: Source, through: date, now: datetime) -> None:
    if source.closed_through and through <= source.closed_through:
        raise ActionError(
            _("%(source)s is already closed through %(day)s. Only an admin can reopen a day.")
            % {"source": source, "day": source.closed_through}
        )
    if through >= source.day_of(now):
        raise ActionError(
            _("%(day)s has not ended in %(zone)s, so it cannot be closed.") % {"day": through, "zone": source.time_zone}
        )


def _first_open_day(source: Source, through: date) -> date:
    if source.closed_through:
        return source.closed_through + DAY
    return min(source.changes.aggregate(day=Min("day", default=through))["day"], through).replace(day=1)


def _unreconciled_days(source: Source, first: date, last: date) -> list[date]:
    """Days whose money no reconciliation has seen in full: none covers them, or more was booked on them since."""
    seen = Coverage.objects.filter(source=source, reconciliation__in=reconciliations_of(source, first, last))
    periods = list(seen.values_list("reconciliation__first_day", "reconciliation__last_day", "last_change_id"))
    moved = Change.objects.filter(source=source, day__range=(first, last)).exclude(amount=0, fee=0)
    return [
        day
        for day, latest in moved.values_list("day").annotate(Max("id")).order_by("day")
        if not any(since <= day <= until and latest <= last_seen for since, until, last_seen in periods)
    ]


def _disagreeing_files(source: Source, first: date, last: date) -> int:
    """Files whose own totals or balances differ from their rows, and which no later file of their kind replaced."""
    seen = Coverage.objects.filter(source=source, reconciliation__in=reconciliations_of(source, first, last))
    standing: list[Coverage] = []
    for one in seen.select_related("reconciliation").order_by("reconciliation_id"):
        days, kind = one.reconciliation.days, one.is_bank_statement
        standing = [
            old for old in standing if old.is_bank_statement != kind or not days.covers(old.reconciliation.days)
        ]
        if not all(check["agrees"] for check in one.reconciliation.reading["checks"]):
            standing.append(one)
    return len(standing)
