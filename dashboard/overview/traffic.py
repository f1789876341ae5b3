"""Deliveries over time and by source, from the hourly tallies: the cost does not grow with the traffic."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from django.db.models import Count, DateTimeField, F, Func, QuerySet, Value
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.links import rows_url
from dashboard.overview.charts import Chart, Column, Figure, stacked
from dashboard.overview.periods import HOUR, Period
from ingest.actions.attention.health import Condition, Health, health_of
from ingest.models.attention import Concern, Item
from ingest.models.deliveries import Delivery, Tally, Unread
from ingest.models.sources import Source
from ingest.rules.signatures import Verdict

MOST_UNREAD = 5000  # Unread deliveries are in no tally yet, so up to this many are counted one by one.
CONDITIONS = {  # Worst first.
    Condition.REFUSED: (_("All refused"), "bad"),
    Condition.SILENT: (_("Silent"), "warn"),
    Condition.WAITING: (_("Waiting"), "neutral"),
    Condition.HEALTHY: (_("Healthy"), "ok"),
    Condition.ARCHIVED: (_("Archived"), "neutral"),
}


@dataclass(frozen=True)
class SourceLine:
    health: Health
    badge: str
    verified: Figure
    refused: Figure


@dataclass(frozen=True)
class Traffic:
    total: Figure
    legend: list[Figure]
    dropped: int  # Refusals that the quarantine does not hold. They are in no list, and so in no figure.
    chart: Chart
    sources: list[SourceLine]


def measure(sources: Sequence[Source], period: Period, edges: Sequence[datetime], now: datetime) -> Traffic:
    by_bar, by_source, by_verdict = Counter[tuple[int, str]](), Counter[tuple[int, bool]](), Counter[str]()
    dropped = 0
    for hour, source, verdict, kept, not_kept in _hours(edges[0], edges[-1]):
        by_bar[bisect_right(edges, hour) - 1, verdict] += kept
        by_source[source, verdict == Verdict.VERIFIED] += kept
        by_verdict[verdict] += kept
        dropped += not_kept
    verdicts = [verdict for verdict in Verdict if by_verdict[verdict] or verdict == Verdict.VERIFIED]

    def figure(count: int, start: datetime = edges[0], verdict: str = "", **filters: object) -> Figure:
        url = rows_url("deliveries", verdict=verdict, from_time=start, **filters)
        return Figure(badges.word(verdict), count, url, verdict)

    columns = [
        Column(
            period.name(start, end),
            period.tick(start, position),
            [figure(by_bar[position, verdict], start, verdict, to_time=end) for verdict in verdicts],
        )
        for position, (start, end) in enumerate(pairwise(edges))
    ]
    health = sorted(health_of(sources, now), key=lambda one: [*CONDITIONS].index(one.condition))
    recoverable = set(Item.objects.live().filter(kind=Concern.RECOVERABLE).values_list("source", flat=True))
    lines = [
        SourceLine(
            one,
            _badge(one, one.source.pk in recoverable),
            figure(by_source[one.source.pk, True], verdict=Verdict.VERIFIED, source=one.source.name),
            figure(by_source[one.source.pk, False], refused=1, source=one.source.name),
        )
        for one in health
    ]
    legend = [figure(by_verdict[verdict], verdict=verdict) for verdict in verdicts]
    return Traffic(figure(by_verdict.total()), legend, dropped, stacked(columns), lines)


def _badge(health: Health, is_recoverable: bool) -> str:
    """A corrected secret ends the refusals, but their payments are missing until someone recovers them."""
    if health.condition in (Condition.HEALTHY, Condition.WAITING) and is_recoverable:
        return badges.badge("recoverable", str(_("Deliveries to recover")), "warn")
    word, tone = CONDITIONS[health.condition]
    return badges.badge(health.condition, str(word), tone)


def _hours(start: datetime, end: datetime) -> Iterable[tuple[Any, ...]]:
    """One statement, so that a delivery that is being read is counted once."""
    tallies = Tally.objects.filter(hour__gte=start, hour__lt=end)
    unread: QuerySet[Any] = Delivery.objects.filter(pk__in=Unread.objects.order_by("pk")[:MOST_UNREAD]).annotate(
        began=Func(Value(HOUR), "received_at", Value(start), function="date_bin", output_field=DateTimeField())
    )
    counted = unread.filter(began__gte=start, began__lt=end).values_list("began", "source", "verdict")
    return tallies.values_list("hour", "source", "verdict", F("deliveries") - F("dropped"), "dropped").union(
        counted.annotate(kept=Count("*"), dropped=Value(0)), all=True
    )
