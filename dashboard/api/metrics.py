"""Prometheus metrics. They are read from PostgreSQL at each scrape, so every web process gives the same ones."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dashboard.common.access import Permission, requires_token
from ingest.actions import backlog, quarantine
from ingest.actions.attention.health import Condition, health_of
from ingest.actions.notifications.sending import unsent
from ingest.models.attention import Concern, Item, LastCheck
from ingest.models.deliveries import Tally
from ingest.models.runs import GIVEN_UP, Handler, Run
from ingest.models.sources import Source
from ingest.models.workers import Worker
from ingest.rules.signatures import Verdict
from ingest.scope import unscoped

DAY_SECONDS = 24 * 3600


@requires_token(Permission.READ)
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    return HttpResponse(generate_latest(Figures(timezone.now())), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Figures(Collector):
    def __init__(self, now: datetime) -> None:
        self.now = now

    def collect(self) -> Iterable[Metric]:
        return [*_receiving(self.now), *_working(self.now), *_attention(self.now)]


def _receiving(now: datetime) -> Iterator[Metric]:
    sources = Source.objects.order_by("name")
    # A recovery moves deliveries to another verdict. So these can fall, and are no counter.
    counts = _deliveries(now)
    yield _gauge(
        "deliveries",
        "Deliveries so far, by present verdict. A recovery moves them to verified.",
        [(source.name, verdict, counts[source.pk, verdict]) for source in sources for verdict in Verdict],
        ["source", "verdict"],
    )
    health = health_of(sources, now)
    yield _gauge(
        "source_condition",
        "1 for the condition that the source is in.",
        [(one.source.name, condition, one.condition == condition) for one in health for condition in Condition],
        ["source", "condition"],
    )
    yield _gauge(
        "source_last_verified_timestamp_seconds",
        "When the source's last verified delivery came.",
        [(one.source.name, one.verified_at.timestamp()) for one in health if one.verified_at],
        ["source"],
    )
    parts, labels = quarantine.usage(), ["source", "allowance"]
    for name, meaning, field in [
        ("quarantine_bytes", "Room that refused deliveries take.", "used"),
        ("quarantine_limit_bytes", "Room that refused deliveries may take.", "limit"),
        ("quarantine_dropped", "Refused deliveries for which there was no room, so far.", "dropped"),
    ]:
        yield _gauge(name, meaning, [(one.source.name, one.allowance, getattr(one, field)) for one in parts], labels)


def _deliveries(now: datetime) -> Counter[tuple[int, str]]:
    """By source and verdict. Hours that the quarantine has left behind are added up once a day, not at each scrape."""

    def added_up(**hours: datetime) -> Counter[tuple[int, str]]:
        rows = Tally.objects.filter(**hours).values_list("source", "verdict").annotate(Sum("deliveries"))
        return Counter({(source_id, verdict): count for source_id, verdict, count in rows})

    edge = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=settings.RECIBO_QUARANTINE_DAYS)
    with unscoped():  # Every token shares the cached sums, and is shown those of its own sources.
        older = cache.get_or_set(f"deliveries-before-{edge.isoformat()}", lambda: added_up(hour__lt=edge), DAY_SECONDS)
    return Counter(older) + added_up(hour__gte=edge)


def _working(now: datetime) -> Iterator[Metric]:
    waiting, alive = backlog.measure(now), Worker.objects.alive(now)
    yield _gauge("workers", "Workers heard from in the last 30 seconds.", [(alive.count(),)])
    cut_off = alive.filter(reaches_redis=False).count()
    yield _gauge("workers_without_redis", "Live workers that cannot reach Redis.", [(cut_off,)])
    yield _gauge("backlog", "Unread deliveries, and runs that are due or running.", [(waiting.total,)])
    yield _gauge("backlog_age_seconds", "Age of the backlog's oldest item.", [(waiting.age.total_seconds(),)])
    yield _gauge("unread_deliveries", "Verified deliveries that are not yet read.", [(waiting.unread,)])
    failed = dict(Run.objects.filter(GIVEN_UP).values_list("handler").annotate(count=Count("*")))
    handlers = Handler.objects.order_by("name")
    runs = [(handler.name, "failed", failed.get(handler.pk, 0)) for handler in handlers]
    for name, one in waiting.handlers.items():
        runs += [(name, "due", one.due), (name, "running", one.running), (name, "later", one.later)]
    yield _gauge("runs", "Runs that are unfinished, or failed and not handled.", runs, ["handler", "state"])
    paused = [(handler.name, bool(handler.paused_at)) for handler in handlers]
    yield _gauge("handler_paused", "1 while the handler is paused.", paused, ["handler"])


def _attention(now: datetime) -> Iterator[Metric]:
    items = dict(Item.objects.waiting(now).values_list("kind").annotate(Count("pk")))
    rows = [(kind, items.get(kind, 0)) for kind in Concern]
    yield _gauge("attention_items", "Items that are neither snoozed nor dismissed.", rows, ["kind"])
    checked = [(last.at.timestamp(),) for last in LastCheck.objects.all()]
    yield _gauge("attention_checked_timestamp_seconds", "When the checks last ran.", checked)
    yield _gauge("notifications_unsent", "Messages that their channel has not yet taken.", [(unsent().count(),)])


def _gauge(name: str, meaning: str, rows: Iterable[Sequence[Any]], labels: Sequence[str] = ()) -> Metric:
    """Each row holds its labels' values, and then its figure."""
    family = GaugeMetricFamily(f"recibo_{name}", meaning, labels=labels)
    for *values, figure in rows:
        family.add_metric([str(value) for value in values], float(figure))
    return family
