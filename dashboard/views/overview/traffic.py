"""Deliveries over time and by source, from the hourly tallies: the cost does not grow with the traffic."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from django.utils.translation import gettext_lazy as _

from dashboard import badges
from dashboard.links import rows_url
from dashboard.views.overview.charts import Chart, Column, Figure, stacked
from dashboard.views.overview.periods import Period
from ingest.actions.attention.health import Condition, Health, health_of
from ingest.models.deliveries import Tally
from ingest.models.sources import Source
from ingest.rules.signatures import Verdict

CONDITIONS = {  # Worst first.
    Condition.REFUSED: (_("All refused"), "bad"),
    Condition.SILENT: (_("Silent"), "warn"),
    Condition.WAITING: (_("Waiting"), "neutral"),
    Condition.HEALTHY: (_("Healthy"), "ok"),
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
    dropped: int  # Counted above, and in no list.
    chart: Chart
    sources: list[SourceLine]


def measure(sources: Sequence[Source], period: Period, edges: Sequence[datetime], now: datetime) -> Traffic:
    by_bar, by_source, by_verdict = Counter[tuple[int, str]](), Counter[tuple[int, bool]](), Counter[str]()
    dropped = 0
    for tally in Tally.objects.filter(hour__gte=edges[0], hour__lt=edges[-1]).values_list(
        "hour", "source", "verdict", "deliveries", "dropped", named=True
    ):
        by_bar[bisect_right(edges, tally.hour) - 1, tally.verdict] += tally.deliveries
        by_source[tally.source, tally.verdict == Verdict.VERIFIED] += tally.deliveries
        by_verdict[tally.verdict] += tally.deliveries
        dropped += tally.dropped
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
    health = sorted((health_of(source, now) for source in sources), key=lambda one: [*CONDITIONS].index(one.condition))
    lines = [
        SourceLine(
            one,
            badges.badge(one.condition, str(CONDITIONS[one.condition][0]), CONDITIONS[one.condition][1]),
            figure(by_source[one.source.pk, True], verdict=Verdict.VERIFIED, source=one.source.name),
            figure(by_source[one.source.pk, False], refused=1, source=one.source.name),
        )
        for one in health
    ]
    legend = [figure(by_verdict[verdict], verdict=verdict) for verdict in verdicts]
    return Traffic(figure(by_verdict.total()), legend, dropped, stacked(columns), lines)
