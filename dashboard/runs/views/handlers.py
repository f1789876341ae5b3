"""The handlers and the workers. All of it is read from PostgreSQL, so it opens while Redis is away."""

from collections import Counter

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.htmx import is_htmx
from dashboard.runs.filters import OlderEventFilter, given
from ingest.actions import backlog, handler_admin
from ingest.actions.reprocessing import selecting
from ingest.actions.reprocessing.obstacles import obstacle
from ingest.models.events import Event
from ingest.models.runs import GIVEN_UP, Handler, Run
from ingest.models.workers import Worker


@requires(Permission.READ)
def handlers(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    waiting = backlog.measure(now)
    workers = [(worker, worker.is_alive(now)) for worker in Worker.objects.order_by("host", "pid")]
    alive = [worker for worker, is_alive in workers if is_alive]
    failed = Counter(dict(Run.objects.filter(GIVEN_UP).values_list("handler").annotate(Count("pk"))))
    rows = [
        (handler, handler.is_served(alive), waiting.handlers.get(handler.name), failed[handler.pk])
        for handler in Handler.objects.select_related("destination").order_by("-retired_at", "name")
    ]
    context = {
        "backlog": waiting,
        "workers": workers,
        "alive": len(alive),
        "reach_redis": any(worker.reaches_redis for worker in alive),
        "run_jobs": any(worker.runs_jobs(now) for worker in alive),
        "handlers": rows,
        "obstacles": [why for handler, *_ in rows if not handler.retired_at and (why := obstacle(handler, alive, now))],
    }
    return render(request, "runs/handlers/_panel.html" if is_htmx(request) else "runs/handlers/list.html", context)


@requires(Permission.OPERATE)
@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.pause_handler(actor(request), get_object_or_404(Handler, pk=pk), timezone.now())
    return redirect("handlers")


@requires(Permission.OPERATE)
@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.resume_handler(actor(request), get_object_or_404(Handler, pk=pk))
    return redirect("handlers")


@requires(Permission.OPERATE)
@require_POST
def retire(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.retire_handler(actor(request), get_object_or_404(Handler, pk=pk), timezone.now())
    return redirect("handlers")


@requires(Permission.OPERATE)
def older_events(request: HttpRequest, pk: int) -> HttpResponse:
    handler, filters = get_object_or_404(Handler, pk=pk), OlderEventFilter(request.POST, Event.objects.all())
    if request.method == "POST" and filters.is_valid():
        return redirect(
            "reprocessing", selecting.select_older_events(handler, filters.qs, given(filters), timezone.now()).pk
        )
    return render(request, "runs/handlers/older_events.html", {"handler": handler, "form": filters.form})
