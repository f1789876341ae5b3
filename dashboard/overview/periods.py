"""The spans of time that the overview offers, each cut into the bars of its chart."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from typing import Any

from babel.dates import format_skeleton
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from dashboard.common import formats

HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Period:
    label: Any
    title: Any
    bars: int
    hours: int  # In a bar.

    def edges(self, now: datetime) -> list[datetime]:
        """Where each bar begins, and the last ends. Tallies are by the UTC hour, so edges are whole hours too."""
        hour = now.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
        past = islice(filter(self._begins, (hour - HOUR * back for back in count())), self.bars)
        return [*sorted(past), next(filter(self._begins, (hour + HOUR * ahead for ahead in count(1))))]

    def tick(self, start: datetime, position: int) -> str:
        """The label on the axis, for the few bars that have one."""
        local = timezone.localtime(start)
        if self.hours == 1:
            return f"{local:%H:%M}" if local.hour % 4 == 0 else ""
        labelled = local.hour == 0 and (self.hours < 24 or position % 5 == 2)
        return format_skeleton("MMMd" if self.hours == 24 else "E", local.date(), locale=formats.locale()) * labelled

    def name(self, start: datetime, end: datetime) -> str:
        times = f" {timezone.localtime(start):%H:%M}–{timezone.localtime(end):%H:%M}"
        return formats.day(start) + (times if self.hours < 24 else "")

    def _begins(self, hour: datetime) -> bool:
        """Whether a bar begins here. It looks at the hour before, since daylight saving may skip a bar's first hour."""
        before, local = timezone.localtime(hour - HOUR), timezone.localtime(hour)
        return (before.day, before.hour // self.hours) != (local.day, local.hour // self.hours)


PERIODS = {
    "24h": Period(_("24 hours"), _("Last 24 hours"), 24, 1),
    "7d": Period(_("7 days"), _("Last 7 days"), 42, 4),
    "30d": Period(_("30 days"), _("Last 30 days"), 30, 24),
}
