"""A filtered, sorted and paged list. One URL gives the whole page or, to htmx, only its results."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.common.filters import FilterSet
from dashboard.common.htmx import is_htmx
from dashboard.common.paging import paginate
from dashboard.common.tables import Table

PAGE_SIZE = 50


def show_list(
    request: HttpRequest,
    template: str,
    filters: FilterSet,
    table: type[Table],
    context: dict[str, Any] | None = None,
    live: bool = False,
) -> HttpResponse:
    sort = table.sort_by(request.GET.get("sort", ""))
    cursor = request.GET.get("cursor")
    page = paginate(filters.qs, sort, cursor, PAGE_SIZE)
    query = request.GET.copy()
    query.pop("cursor", None)
    query.pop("sort", None)
    shared = {
        "layout": "common/lists/_results.html" if is_htmx(request) else "base.html",
        "filters": filters,
        "filtered": filters.form.has_changed(),
        "query": query.urlencode(),
        "page": page,
        "sort": sort,
        "table": table(page.rows, sort=sort),
        "live": live and not filters.errors,
    }
    return render(request, template, shared | (context or {}))
