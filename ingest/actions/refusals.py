"""The last days' refusals by source, verdict and local day. They come from the tallies, so no delivery is counted."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from ingest.models.deliveries import REFUSED, Tally
from ingest.models.sources import Source

DAYS = 7


@dataclass
class Group:
    source_id: int
    source: str
    verdict: str
    by_day: dict[date, int]  # Those that were kept, and so can be listed.
    dropped: int = 0

    @property
    def total(self) -> int:
        return sum(self.by_day.values()) + self.dropped


def refusal_groups(now: datetime, source: Source | None = None) -> list[Group]:
    days = [timezone.localdate(now) - timedelta(days=back) for back in reversed(range(DAYS))]
    start = datetime.combine(days[0], time.min, timezone.get_current_timezone())
    rows = (
        (source.tallies if source else Tally.objects)
        .filter(REFUSED, hour__range=(start, now), deliveries__gt=0)
        .values_list("source", "source__name", "verdict", TruncDate("hour"))
        .annotate(Sum("deliveries"), Sum("dropped"))
    )
    groups: dict[tuple[int, str], Group] = {}
    for source_id, name, verdict, day, count, dropped in rows:
        group = groups.setdefault((source_id, verdict), Group(source_id, name, verdict, dict.fromkeys(days, 0)))
        group.by_day[day] = max(count - dropped, 0)
        group.dropped += dropped
    return sorted(groups.values(), key=lambda group: (-group.total, group.source, group.verdict))
