"""What the filters of every list share. Page, API and export use the same FilterSet."""

from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import django_filters
from django import forms
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters.constants import EMPTY_VALUES
from django_filters.fields import IsoDateTimeField

from dashboard.common.form_errors import checked
from dashboard.common.periods import DayField
from dashboard.common.zones import zones
from ingest.actions.search import FEW
from ingest.models.planning import read_in_index_order
from ingest.models.sources import Source

# Far enough from the calendar's ends to exist in every zone.
FIRST_MOMENT, LAST_MOMENT = datetime(2, 1, 1, tzinfo=UTC), datetime(9998, 1, 1, tzinfo=UTC)
PERIOD = ("since", "until", "from_time", "to_time")


class SourceFilter(django_filters.ModelChoiceFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            queryset=Source.objects.order_by("name"),
            to_field_name="name",
            label=_("Source"),
            error_messages={"invalid_choice": _("There is no source with this name.")},
            **options,
        )


class IdFilter(django_filters.NumberFilter):
    """A hidden filter on a related row's id, set by a link on that row's page."""

    field_class = forms.IntegerField

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput, **options)


class DayFilter(django_filters.DateFilter):
    """Bounds the list's `time_field` by a local day, itself included."""

    field_class = DayField

    def __init__(self, edge: time, **options: Any) -> None:
        self.edge = edge
        super().__init__(error_messages={"invalid": _("Write a day as 2026-12-31.")}, **options)

    def filter(self, rows: QuerySet[Any], day: date | None) -> QuerySet[Any]:
        return super().filter(rows, day and datetime.combine(day, self.edge, self.parent.day_zone()))


class MomentField(IsoDateTimeField):
    """Programs write year 1 or 9999 for "no limit", which a change of zone would push out of the calendar."""

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        return moment and min(max(moment, FIRST_MOMENT), LAST_MOMENT).astimezone(UTC)


class MomentFilter(django_filters.IsoDateTimeFilter):
    field_class = MomentField


class FilterSet(django_filters.FilterSet):
    time_field = ""
    together: tuple[str, ...] = ()  # The columns of one index, in its order. Each has a filter of its name.
    tallied: tuple[str, ...] = ()  # The filters that apply to the rows' tallies too.

    def __init__(self, data: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(QueryDict() if data is None else data, *args, **options)

    @classmethod
    def get_filters(cls) -> dict[str, django_filters.Filter]:
        filters = super().get_filters()
        if not cls.time_field:
            return filters
        start = {"field_name": cls.time_field, "lookup_expr": "gte"}
        hidden = {"widget": forms.HiddenInput}
        period = {
            "since": DayFilter(time.min, label=_("From"), **start),
            "until": DayFilter(time.max, label=_("To"), field_name=cls.time_field, lookup_expr="lte"),
            "zone": django_filters.ChoiceFilter(label=_("Time zone"), choices=zones, method=_unchanged, **hidden),
            "from_time": MomentFilter(label=_("From"), **start, **hidden),
            "to_time": MomentFilter(cls.time_field, "lt", label=_("Before"), **hidden),
        }
        return filters | {name: bound for name, bound in period.items() if name not in filters}

    def day_zone(self) -> Any:
        name = self.form.cleaned_data.get("zone")
        return ZoneInfo(name) if name else timezone.get_current_timezone()

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        # Dropping a bad value would widen the selection without a word.
        return queryset.none() if self.errors else super().filter_queryset(self._narrowed(queryset))

    def _narrowed(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Looks up a rare combination of common values in its own index: PostgreSQL would scan the whole list."""
        chosen = {name: value for name in self.together if (value := self.form.cleaned_data.get(name))}
        if len(chosen) < 2:
            return rows
        hits = rows.order_by(*(rows.model._meta.get_field(name).attname for name in self.together))
        for name, value in chosen.items():
            hits = self.filters[name].filter(hits, value)
        ids = read_in_index_order(hits.values_list("pk", flat=True)[: FEW + 1])
        return rows if len(ids) > FEW else rows.filter(pk__in=ids)

    def tallies(self, rows: QuerySet[Any], apart_from: Collection[str] = ()) -> QuerySet[Any] | None:
        """The tallies of the chosen rows, or None if some filter asks for more than a tally knows."""
        chosen = {name: value for name, value in checked(self.form).items() if value not in EMPTY_VALUES}
        if chosen.keys() - {*self.tallied, *apart_from, "zone"}:
            return None
        for name in chosen.keys() & self.tallied:
            rows = self.filters[name].filter(rows, chosen[name])
        return rows

    def period(self) -> tuple[datetime | None, datetime | None]:
        """The first moment that the filters in PERIOD allow, and the first after it that they do not."""
        since, until, start, end = map(checked(self.form).get, PERIOD)
        since = since and datetime.combine(since, time.min, self.day_zone()).astimezone(UTC)
        until = until and datetime.combine(until, time.max, self.day_zone()).astimezone(UTC) + timedelta.resolution
        return max(filter(None, [since, start]), default=None), min(filter(None, [until, end]), default=None)

    def checked(self) -> QuerySet[Any]:
        checked(self.form)
        return self.qs


def _unchanged(rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
    return rows
