from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import MD5
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common.filters import DayFilter, FilterSet, IdFilter, SourceFilter
from dashboard.common.periods import FIRST_DAY, LAST_DAY
from dashboard.journal import text
from ingest.actions.figures import FIGURES
from ingest.models.changes import LATE, Change
from ingest.models.payments import row_ids_of

Changes = QuerySet[Change]
HIDDEN: dict[str, Any] = {"widget": forms.HiddenInput}
ZONES_APART = timedelta(days=2)  # The most by which two time zones' dates differ.


class BookedDayFilter(DayFilter):
    """By the day that a change is booked on, which is in its source's time zone and not the reader's."""

    def filter(self, rows: QuerySet[Any], day: date | None) -> QuerySet[Any]:
        return rows.filter(**{f"day__{self.lookup_expr}": day}) if day else rows


class ChangeFilter(FilterSet):
    time_field = "at"
    tallied = ("source", "type", "figure", "origin", "late", "since", "until", "currency", "account_key", "account")

    source = SourceFilter()
    type = ChoiceFilter(label=_("Type"), choices=list(text.TYPE_WORDS.items()))
    figure = ChoiceFilter(label=_("Counts in"), choices=list(text.FIGURES.items()), method="in_figure")
    origin = ChoiceFilter(label=_("Origin"), choices=list(text.ORIGINS.items()))
    late = ChoiceFilter(label=_("Late news"), choices=[("yes", _("Yes")), ("no", _("No"))], method="by_lateness")
    external_id = CharFilter(label=_("External id"))
    since = BookedDayFilter(time.min, label=_("From"), lookup_expr="gte")
    until = BookedDayFilter(time.max, label=_("To"), lookup_expr="lte")
    currency = CharFilter(label=_("Currency"), **HIDDEN)
    account_key = CharFilter(label=_("Account"), method="by_account_key", **HIDDEN)
    account = CharFilter(label=_("Account"), **HIDDEN)
    payment = IdFilter(label=_("Payment"), method="by_payment")

    def filter_queryset(self, queryset: Changes) -> Changes:
        period = happened_between(self.form.cleaned_data.get("from_time"), self.form.cleaned_data.get("to_time"))
        return super().filter_queryset(queryset.filter(period))

    def in_figure(self, changes: Changes, name: str, figure: str) -> Changes:
        return changes.filter(FIGURES[figure].where)

    def by_lateness(self, changes: Changes, name: str, answer: str) -> Changes:
        return changes.filter(LATE if answer == "yes" else ~LATE)

    def by_account_key(self, changes: Changes, name: str, key: str) -> Changes:
        return changes.alias(digest=MD5("account")).filter(digest=key)

    def by_payment(self, changes: Changes, name: str, pk: int) -> Changes:
        return changes.filter(payment__in=row_ids_of(pk))


def happened_between(start: datetime | None, end: datetime | None) -> Q:
    """`at` has no index, so this also bounds `day`, which is the local day of `at` unless the change is late."""
    found = Q()
    if start:
        found &= Q(at__gte=start, day__gte=max(start.date(), FIRST_DAY) - ZONES_APART)
    if end:
        found &= Q(at__lt=end) & (Q(day__lte=min(end.date(), LAST_DAY) + ZONES_APART) | LATE)
    return found
