from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django_filters import CharFilter, ChoiceFilter
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework.request import Request

from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.actions.errors import ActionError
from ingest.models.attention import Concern, Items

ITEM_STATUSES = ("waiting", "snoozed", "dismissed", "closed")


class StrictFilters(DjangoFilterBackend):
    def filter_queryset(self, request: Request, queryset: QuerySet[Any], view: Any) -> QuerySet[Any]:
        filters = self.get_filterset(request, queryset, view)
        check_query(request, filters.form, view.paginator.parameter)
        return filters.qs


def check_query(request: Request, form: Any, cursor: str) -> None:
    """A misspelt or empty filter would otherwise answer with every row."""
    if unknown := sorted(set(request.GET) - {*form.fields, "limit", cursor}):
        raise ActionError(f"{unknown[0]}: There is no such filter. Use {', '.join([*form.fields, 'limit', cursor])}.")
    if empty := [name for name in request.GET if not request.GET.get(name, "").strip() and name != "q"]:
        raise ActionError(f"{empty[0]}: Give a value, or leave it out.")
    if form.errors:
        raise ActionError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))


class FeedFilter(FilterSet):
    source = SourceFilter()
    external_id = CharFilter()


class ItemFilter(FilterSet):
    time_field = "opened_at"

    status = ChoiceFilter(choices=[(status, status) for status in ITEM_STATUSES], method="with_status")
    kind = ChoiceFilter(choices=[(kind.value, kind.value) for kind in Concern])
    source = SourceFilter(method="of_source")
    payment = IdFilter()

    def with_status(self, items: Items, name: str, status: str) -> Items:
        now = timezone.now()
        return {
            "waiting": items.waiting(now),
            "snoozed": items.snoozed(now),
            "dismissed": items.live().exclude(dismissed_at=None),
            "closed": items.exclude(closed_at=None),
        }[status]

    def of_source(self, items: Items, name: str, source: Any) -> Items:
        return items.filter(Q(source=source) | Q(payment__source=source))
