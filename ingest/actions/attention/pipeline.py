"""What keeps events from coming in or from being handled. Each cause is a source, a handler or a group."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Min, QuerySet

from ingest.actions import backlog, failures, quarantine, recovery
from ingest.actions.attention.causes import Cause
from ingest.actions.attention.health import Condition, health_of
from ingest.models.attention import Concern, Item
from ingest.models.events import DOUBTFUL, Event, Reading
from ingest.models.runs import Handler
from ingest.models.sources import Source
from ingest.models.workers import Worker
from ingest.rules.content import digest

MOST_GROUPS = 200  # Of one kind. The others come into the queue as these are mended.


def no_worker(now: datetime) -> Iterator[Cause]:
    if not Worker.objects.alive(now).exists():
        yield Cause("", now)


def no_jobs(now: datetime) -> Iterator[Cause]:
    """With no live worker nothing more is known of Redis, so its item stays as it is."""
    alive = Worker.objects.alive(now)
    if not alive:
        for item in Item.objects.live().filter(kind=Concern.NO_JOBS):
            yield Cause("", item.due_at, details=item.details)
    elif not any(worker.runs_jobs(now) for worker in alive):
        yield Cause("", now, details={"redis_away": not any(worker.reaches_redis for worker in alive)})


def old_backlog(now: datetime) -> Iterator[Cause]:
    """A paused handler's runs wait because somebody asked."""
    waiting, old = backlog.measure(now), now - timedelta(minutes=settings.RECIBO_BACKLOG_MINUTES)
    if waiting.oldest_unread_at and waiting.oldest_unread_at < old:
        yield Cause("", waiting.oldest_unread_at, details={"count": waiting.unread})
    for name in Handler.objects.filter(paused_at=None).values_list("name", flat=True):
        runs = waiting.handlers.get(name)
        if runs and runs.due and runs.oldest_at and runs.oldest_at < old:
            yield Cause(name, runs.oldest_at, details={"count": runs.due, "handler": name})


def sources_that_are(condition: Condition, now: datetime) -> Iterator[Cause]:
    for source in Source.objects.all():
        if (health := health_of(source, now)).condition == condition:
            yield Cause(source.name, health.since, source_id=source.pk)


def recoverable(now: datetime) -> Iterator[Cause]:
    """Once a secret is fixed the source looks healthy, and nothing else would tell of what was refused meanwhile."""
    for source in filter(recovery.is_worthwhile, Source.objects.all()):
        yield Cause(source.name, now, source_id=source.pk)


def failure_groups(now: datetime) -> Iterator[Cause]:
    """All of them, so that a group keeps its item while larger ones come and go."""
    for group in failures.groups():
        details = {"count": group.count, "handler": group.handler_name, "cause": group.cause, "runs": group.filters}
        yield Cause(f"{group.handler_name} {group.key}", group.first_seen or now, details=details)


def full_quarantines(now: datetime) -> Iterator[Cause]:
    for part in quarantine.usage():
        if part.used * 100 >= part.limit * settings.RECIBO_QUARANTINE_WARN_PERCENT:
            details = {"allowance": part.allowance, "percent": min(part.used * 100 // part.limit, 100)}
            yield Cause(f"{part.source.name} {part.allowance}", now, source_id=part.source.pk, details=details)


def events_with_problems(now: datetime) -> Iterator[Cause]:
    """Their money is in no payment, so they never grow too old to matter."""
    return _grouped(Event.objects.filter(problem__isnull=False).exclude(type=""), "problem", each_is_news=True)


def unreadable_events(now: datetime) -> Iterator[Cause]:
    return _grouped(_recent(now).filter(problem__isnull=False, type=""), "type", each_is_news=True)


def unknown_types(now: datetime) -> Iterator[Cause]:
    return _grouped(_recent(now).filter(known=False).exclude(type=""), "type", each_is_news=False)


def doubtful_duplicates(now: datetime) -> Iterator[Cause]:
    by_source = Reading.objects.filter(DOUBTFUL).values_list("delivery__source")
    for source, count, first, last in by_source.annotate(Count("pk"), Min("delivery__received_at"), Max("pk")):
        yield Cause(str(source), first, str(last), source, details={"count": count})


def _recent(now: datetime) -> QuerySet[Event]:
    return Event.objects.filter(received_at__gte=now - timedelta(days=settings.RECIBO_ODD_EVENT_DAYS))


def _grouped(events: QuerySet[Event], field: str, each_is_news: bool) -> Iterator[Cause]:
    groups = events.values_list("source", field).annotate(Count("pk"), first=Min("received_at"), last=Max("pk"))
    for source, value, count, first, last in groups.order_by("first")[:MOST_GROUPS]:
        mark = str(last) if each_is_news else ""
        yield Cause(digest(str(source), value), first, mark, source, details={"count": count, field: value})
