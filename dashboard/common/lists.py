"""A filtered, sorted and paged list. One URL gives the whole page or, to htmx, only its results."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.common.filters import FilterSet
from dashboard.common.htmx import is_htmx
from dashboard.common.paging import Page, paginate
from dashboard.common.tables import Table

PAGE_SIZE = 50
MOST_COUNTED = 1000  # Unless the reader asks: counting a large table takes long.


def show_list(
    request: HttpRequest,
    template: str,
    filters: FilterSet,
    table: type[Table],
    context: dict[str, Any] | None = None,
    live: bool = False,
    counted: bool = False,
) -> HttpResponse:
    sort = table.sort_by(request.GET.get("sort", ""))
    cursor = request.GET.get("cursor")
    page = paginate(filters.qs, sort, cursor, PAGE_SIZE)
    query = request.GET.copy()
    query.pop("cursor", None)
    query.pop("sort", None)
    query.pop("count", None)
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
    if counted:
        shared |= _count(filters.qs, page, cursor, exact=request.GET.get("count") == "all")
    return render(request, template, shared | (context or {}))


def _count(rows: QuerySet[Any], page: Page, cursor: str | None, exact: bool) -> dict[str, Any]:
    if not (page.next or cursor):
        return {"count": len(page.rows)}
    count = rows.count() if exact else rows.values("pk")[: MOST_COUNTED + 1].count()
    return {"count": count} if exact or count <= MOST_COUNTED else {"more_than": MOST_COUNTED}
