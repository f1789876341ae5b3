"""The handlers and the workers. All of it is read from PostgreSQL, so it opens while Redis is away."""

from collections import Counter

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from dashboard.common import formats
from dashboard.common.access import Permission, actor, requires
from dashboard.common.htmx import is_htmx
from dashboard.runs.filters import OlderChangeFilter, OlderEventFilter, given
from ingest.actions import backlog, handler_admin
from ingest.actions.reprocessing import selecting
from ingest.actions.reprocessing.obstacles import obstacle
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.runs import GIVEN_UP, HELD, Handler, Run, RunStatus
from ingest.models.workers import Worker
from ingest.rules.handling import Subject


@requires(Permission.READ)
def handlers(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    waiting = backlog.measure(now)
    workers = [(worker, worker.is_alive(now)) for worker in Worker.objects.order_by("host", "pid")]
    alive = [worker for worker, is_alive in workers if is_alive]
    retrying, held, failed = map(_by_handler, (Q(status=RunStatus.RETRYING), HELD, GIVEN_UP))
    rows = [
        (
            handler,
            handler.is_served(alive),
            waiting.handlers.get(handler.name),
            retrying[handler.pk],
            held[handler.pk],
            failed[handler.pk],
        )
        for handler in Handler.objects.select_related("destination").order_by("-retired_at", "name")
    ]
    context = {
        "backlog": waiting,
        "workers": workers,
        "alive": len(alive),
        "reach_redis": any(worker.reaches_redis for worker in alive),
        "run_jobs": any(worker.runs_jobs(now) for worker in alive),
        "handlers": rows,
        "retrying": retrying.total(),
        "held": held.total(),
        "obstacles": [why for handler, *_ in rows if not handler.retired_at and (why := obstacle(handler, alive, now))],
    }
    return render(request, "runs/handlers/_panel.html" if is_htmx(request) else "runs/handlers/list.html", context)


@requires(Permission.OPERATE_ALL)
@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.pause_handler(actor(request), get_object_or_404(Handler, pk=pk), timezone.now())
    return redirect("handlers")


@requires(Permission.OPERATE_ALL)
@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.resume_handler(actor(request), handler := get_object_or_404(Handler, pk=pk))
    return _back(request, handler)


@requires(Permission.OPERATE_ALL)
@require_POST
def retry_now(request: HttpRequest, pk: int) -> HttpResponse:
    count = handler_admin.retry_now(actor(request), handler := get_object_or_404(Handler, pk=pk))
    done = ngettext("%(count)s run no longer waits to retry.", "%(count)s runs no longer wait to retry.", count)
    messages.success(request, done % {"count": formats.number(count)})
    return _back(request, handler)


@requires(Permission.OPERATE_ALL)
@require_POST
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.retire_handler(actor(request), get_object_or_404(Handler, pk=pk), timezone.now())
    return redirect("handlers")


@requires(Permission.OPERATE)
def older(request: HttpRequest, pk: int) -> HttpResponse:
    handler = get_object_or_404(Handler, pk=pk)
    if handler.subject == Subject.EVENTS:
        filters = OlderEventFilter(request.POST, Event.objects.all())
    else:
        filters = OlderChangeFilter(request.POST, Change.objects.all())
    if request.method == "POST" and filters.is_valid():
        return redirect("reprocessing", selecting.select_older(handler, filters.qs, given(filters), timezone.now()).pk)
    return render(request, "runs/handlers/older.html", {"handler": handler, "form": filters.form})


def _by_handler(which: Q) -> Counter[int]:
    return Counter(dict(Run.objects.filter(which).values_list("handler").annotate(Count("pk"))))


def _back(request: HttpRequest, handler: Handler) -> HttpResponse:
    if "destination" in request.POST and hasattr(handler, "destination"):
        return redirect("destination", handler.destination.pk)
    return redirect("handlers")
