"""What keeps events from coming in or from being handled. Each cause is a source, a handler or a group."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, F, Max, Min, OuterRef, Q, QuerySet

from ingest.actions import backlog, failures, quarantine, recovery
from ingest.actions.attention.causes import Cause
from ingest.actions.attention.health import Condition, health_of
from ingest.models.attention import Concern, Item
from ingest.models.bulk import ExistsByRow
from ingest.models.deliveries import RECOVERABLE, Delivery, Recovery
from ingest.models.events import DOUBTFUL, AnyReading, Event
from ingest.models.runs import UNFINISHED, Attempt, Handler, Run, RunStatus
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
        yield from map(Cause.of, Item.objects.live().filter(kind=Concern.NO_JOBS))
    elif not any(worker.runs_jobs(now) for worker in alive):
        yield Cause("", now, details={"redis_away": not any(worker.reaches_redis for worker in alive)})


def old_backlog(now: datetime) -> Iterator[Cause]:
    """Paused handlers are left out: their runs wait on purpose."""
    waiting, old = backlog.measure(now), now - timedelta(minutes=settings.RECIBO_BACKLOG_MINUTES)
    if waiting.oldest_unread_at and waiting.oldest_unread_at < old:
        yield Cause("", waiting.oldest_unread_at, details={"count": waiting.unread}, size=waiting.unread.bit_length())
    for name in Handler.objects.filter(paused_at=None).values_list("name", flat=True):
        runs = waiting.handlers.get(name)
        if runs and runs.due and runs.oldest_at and runs.oldest_at < old:
            yield Cause(name, runs.oldest_at, details={"count": runs.due, "handler": name}, size=runs.due.bit_length())


def sources_that_are(condition: Condition, now: datetime) -> Iterator[Cause]:
    for health in health_of(Source.objects.all(), now):
        if health.condition == condition:
            yield Cause(health.source.name, health.since, source_id=health.source.pk)


def recoverable(now: datetime) -> Iterator[Cause]:
    """Once a secret is fixed the source looks healthy, and nothing else would tell of what was refused meanwhile."""
    under_way = Recovery.objects.filter(finished_at=None).values("source")
    items = Item.objects.live().filter(kind=Concern.RECOVERABLE, source__in=under_way)
    begun = {item.source_id: item for item in items}
    holding = ExistsByRow(Delivery.objects.filter(RECOVERABLE, source=OuterRef("pk")))
    for source in Source.objects.filter(holding | Q(pk__in=begun)):
        if recovery.is_worthwhile(source):
            yield Cause(source.name, now, source_id=source.pk)
        elif item := begun.get(source.pk):
            yield Cause.of(item)


def failing_handlers(now: datetime) -> Iterator[Cause]:
    """Retries go on for days before a run gives up. An item stays until no run that has failed is left to retry."""
    trying = Run.objects.filter(status__in=[RunStatus.RETRYING, RunStatus.RUNNING], retries_used__gt=0)
    tried = dict(trying.values_list("handler").annotate(Min("pk")))
    known = dict(Item.objects.live().filter(kind=Concern.FAILING).values_list("key", "due_at"))
    long_ago = now - timedelta(minutes=settings.RECIBO_FAILING_MINUTES)
    troubled = Q(pk__in=tried) | Q(gone=True, paused_at__isnull=False) | Q(failing_since__isnull=False)
    for handler in Handler.objects.filter(troubled, retired_at=None):
        gone = handler.paused_at if handler.gone else None
        count = handler.runs.filter(status=RunStatus.RETRYING).count()
        if not (gone or count or handler.pk in tried):
            continue
        since = known.get(handler.name) or handler.failing_since or gone or _first_failure(tried.get(handler.pk))
        if since and (gone or handler.name in known or since <= long_ago):
            details = {"handler": handler.name, "count": count, "gone": bool(gone)}
            yield Cause(handler.name, since, "gone" if gone else "", details=details, size=count.bit_length())


def failure_groups(now: datetime) -> Iterator[Cause]:
    """A group's item outlasts its reprocessing: only the reruns' results show whether the cause is gone."""
    rerunning = _rerunning()
    causes = {cause.key: cause for cause in _failure_groups(now, rerunnable=True)}
    rerunning |= _rerunning()  # Read before and after the groups, since reruns start and end meanwhile.
    yield from causes.values()
    for item in Item.objects.live().filter(kind=Concern.FAILURES).exclude(key__in=causes):
        if item.details["handler"] in rerunning:
            yield Cause.of(item, count=0)


def stranded_failures(now: datetime) -> Iterator[Cause]:
    return _failure_groups(now, rerunnable=False)


def full_quarantines(now: datetime) -> Iterator[Cause]:
    for part in quarantine.usage():
        if part.used * 100 >= part.limit * settings.RECIBO_QUARANTINE_WARN_PERCENT:
            details = {"allowance": part.allowance, "percent": min(part.used * 100 // part.limit, 100)}
            key, tenths = f"{part.source.name} {part.allowance}", min(part.used * 10 // part.limit, 10)
            yield Cause(key, now, source_id=part.source.pk, details=details, size=tenths)


def events_with_problems(now: datetime) -> Iterator[Cause]:
    """Of any age, since these events' money is missing from the payments until someone acts."""
    return _grouped(Event.objects.filter(problem__isnull=False).exclude(type=""), "problem", each_is_news=True)


def unreadable_events(now: datetime) -> Iterator[Cause]:
    return _grouped(_recent(now).filter(problem__isnull=False, type=""), "type", each_is_news=True)


def unknown_types(now: datetime) -> Iterator[Cause]:
    return _grouped(_recent(now).filter(known=False).exclude(type=""), "type", each_is_news=False)


def doubtful_duplicates(now: datetime) -> Iterator[Cause]:
    by_source = AnyReading.objects.filter(DOUBTFUL).values_list("delivery__source")
    for source, count, first, last in by_source.annotate(Count("pk"), Min("delivery__received_at"), Max("delivery")):
        yield Cause(str(source), first, str(last), source, details={"count": count})


def _first_failure(run_id: int | None) -> datetime | None:
    """When the run first failed, counting from its last reprocessing."""
    attempts = Attempt.objects.filter(run=run_id, number__gte=F("run__attempts") - F("run__retries_used"))
    return attempts.order_by("number").values_list("finished_at", flat=True).first()


def _failure_groups(now: datetime, rerunnable: bool) -> Iterator[Cause]:
    """Every group, not only the largest. `size` is the last failure's time, so a new failure ends a dismissal."""
    for group in failures.groups():
        if bool(group.rerunnable) == rerunnable:
            details = {"count": group.count, "handler": group.handler_name, "cause": group.cause, "runs": group.filters}
            latest = int((group.last_seen or now).timestamp() * 1e6)
            yield Cause(f"{group.handler_name} {group.key}", group.first_seen or now, details=details, size=latest)


def _rerunning() -> set[str]:
    reruns = Run.objects.filter(UNFINISHED, handler=OuterRef("pk"), rerun=True).exclude(cause="")
    return set(Handler.objects.filter(ExistsByRow(reruns)).values_list("name", flat=True))


def _recent(now: datetime) -> QuerySet[Event]:
    return Event.objects.filter(received_at__gte=now - timedelta(days=settings.RECIBO_ODD_EVENT_DAYS))


def _grouped(events: QuerySet[Event], field: str, each_is_news: bool) -> Iterator[Cause]:
    groups = events.values_list("source", field).annotate(Count("pk"), first=Min("received_at"), last=Max("pk"))
    for source, value, count, first, last in groups.order_by("first")[:MOST_GROUPS]:
        mark = str(last) if each_is_news else ""
        yield Cause(digest(str(source), value), first, mark, source, details={"count": count, field: value})
