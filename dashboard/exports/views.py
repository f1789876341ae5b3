"""A user's large exports. Nobody else can see them, whatever their role."""

import time

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.common import exporting
from dashboard.common.access import Permission, actor, may_open, requires, signed_in
from ingest.actions import audit, exports
from ingest.models.exports import Export


@requires(Permission.READ)
def own_exports(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """With a `pk`, that export comes first."""
    chosen = get_object_or_404(_own(request), pk=pk) if pk is not None else None
    rows = sorted(_own(request).order_by("-id"), key=lambda one: one != chosen)
    context = {
        "exports": rows,
        "under_way": any(not one.finished_at for one in rows),
        "most_at_once": exporting.MOST_AT_ONCE,
    }
    return render(request, "exports/list.html", context)


@requires(Permission.READ)
def file(request: HttpRequest, pk: int) -> HttpResponseBase:
    export = get_object_or_404(_own(request), pk=pk)
    response = exporting.when_ready(request, export, time.monotonic() + exporting.PATIENCE)
    if response.streaming:
        audit.record(actor(request), "export.download", export)
    return response


@requires(Permission.READ)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    exports.remove(signed_in(request).exports.filter(pk=pk))
    return redirect("exports")


def _own(request: HttpRequest) -> QuerySet[Export]:
    """Those that the user's role still allows."""
    kept = signed_in(request).exports.filter(expires_at__gt=timezone.now())
    paths = set(kept.values_list("path", flat=True))
    return kept.filter(path__in=[path for path in paths if may_open(request, path)])
