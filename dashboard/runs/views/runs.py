from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from dashboard.common import formats
from dashboard.common.access import Permission, actor, allowed, requires
from dashboard.common.form_errors import checked
from dashboard.common.htmx import is_htmx
from dashboard.common.lists import show_list
from dashboard.runs.filters import RunFilter, chosen_runs
from dashboard.runs.forms import MarkForm, RetryForm
from dashboard.runs.tables import RunTable, TickedRunTable, status_badge
from ingest.actions import failures, handler_admin
from ingest.actions.reprocessing.obstacles import obstacle
from ingest.models.reprocessings import UNDER_WAY, Reprocessing, SelectedRun, Stage, Turn
from ingest.models.runs import GIVEN_UP, UNFINISHED, Attempt, Run, RunStatus
from ingest.models.workers import Worker
from ingest.rules.handling import change_run_key
from ingest.rules.keys import superseded

GROUPS_ABOVE_LIST, MOST_GROUPS, MOST_ATTEMPTS, MOST_UNDER_WAY = 4, 100, 100, 3


@requires(Permission.READ)
def runs(request: HttpRequest) -> HttpResponse:
    listed = Run.objects.select_related("handler", "event", "change")
    filters = RunFilter(request.GET, listed.defer("event__stored_facts", "change__stored_payment"))
    table = TickedRunTable if allowed(request, Permission.OPERATE) else RunTable
    # The template calls this, and only for a whole page.
    context = {"summary": lambda: _summary(GROUPS_ABOVE_LIST)}
    return show_list(request, "runs/list.html", filters, table, context, live=True)


@requires(Permission.READ)
def failure_groups(request: HttpRequest) -> HttpResponse:
    summary = _summary(MOST_GROUPS)
    groups = summary["groups"]
    attempts = Attempt.objects.filter(run__in=[group.example_id for group in groups])
    tracebacks = dict(attempts.order_by("run_id", "-number").distinct("run_id").values_list("run", "traceback"))
    context = {"summary": summary, "examples": [(group, tracebacks.get(group.example_id)) for group in groups]}
    return render(request, "runs/failures.html", context)


@requires(Permission.READ)
def run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("handler", "source", "event", "change"), pk=pk)
    waits = run.status in (RunStatus.PENDING, RunStatus.RETRYING)
    ahead, behind = _neighbours(run) if waits else (None, 0)
    progress = f"{run.status}-{run.attempts}-{behind}" + (f"-{ahead.pk}-{ahead.status}" if ahead else "")
    if is_htmx(request):  # The page of an unfinished run asks whether it is out of date.
        return HttpResponse(status=204) if request.GET.get("seen") == progress else HttpResponseClientRefresh()
    event, payment, name, now = run.event, run.payment, run.handler.name, timezone.now()
    selections = SelectedRun.objects.filter(event=event, change=run.change, handler=run.handler)
    selections = selections.exclude(turn=Turn.SKIPPED).exclude(reprocessing__stage=Stage.PREVIEW)
    context = {
        "run": run,
        "payment": payment,
        "progress": progress,
        "badge": status_badge(run),
        "ahead": ahead,
        "behind": behind,
        "obstacle": waits and obstacle(run.handler, Worker.objects.alive(now), now),
        "rerunnable": not run.handler.retired_at and (run.handler.subject == "events") == bool(event),
        "attempts": run.history.annotate(length=F("finished_at") - F("started_at")).order_by("-number")[:MOST_ATTEMPTS],
        "idempotency_key": event.idempotency_key(name) if event else change_run_key(str(run.subject.key), name),
        "superseded": event and payment and superseded(event.facts, payment.state, payment.dispute),
        "selections": selections.select_related("reprocessing"),
    }
    return render(request, "runs/detail.html", context)


@requires(Permission.OPERATE)
@require_POST
def retry_now(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.retry_run_now(actor(request), get_object_or_404(Run, pk=pk), **checked(RetryForm(request.POST)))
    return redirect("run", pk)


@requires(Permission.OPERATE)
@require_POST
def give_up(request: HttpRequest, pk: int) -> HttpResponse:
    handler_admin.give_up(actor(request), get_object_or_404(Run, pk=pk), timezone.now())
    return redirect("run", pk)


@requires(Permission.OPERATE)
@require_POST
def mark(request: HttpRequest, undo: bool = False) -> HttpResponse:
    """Shows how many runs are meant and asks why, and then does it."""
    runs, selection = chosen_runs(request)
    now = timezone.now()
    form = MarkForm(request.POST if "counted_at" in request.POST else None, initial={"counted_at": now.isoformat()})
    valid = form.is_valid()
    if counted_at := form.is_bound and form.cleaned_data.get("counted_at"):
        runs = runs.filter(handled_at__lte=counted_at) if undo else runs.filter(finished_at__lte=counted_at)
    if not valid:
        count = (runs.exclude(handled_at=None) if undo else runs.filter(GIVEN_UP)).count()
        context = {"form": form, "count": count, "undo": undo, "ticked": selection.get("runs")}
        return render(request, "runs/mark.html", context)
    reason = form.cleaned_data["reason"]
    if undo:
        count = handler_admin.unmark_handled(actor(request), runs, selection, reason)
        done = ngettext("%(count)s run counts as failed again.", "%(count)s runs count as failed again.", count)
    else:
        count = handler_admin.mark_handled(actor(request), runs, selection, reason, now)
        done = ngettext(
            "%(count)s run is marked as handled another way.",
            "%(count)s runs are marked as handled another way.",
            count,
        )
    messages.success(request, done % {"count": formats.number(count)})
    if count and len(ticked := selection.get("runs", ())) == 1:
        return redirect("run", ticked[0])
    return redirect(f"{reverse('runs')}?{request.GET.urlencode()}")


def _neighbours(run: Run) -> tuple[Run | None, int]:
    """The run of its payment that a waiting run waits for, and how many runs it holds itself."""
    queue = list(run.queue().filter(UNFINISHED).only("handler", "status", "due_at"))
    if run not in queue:  # It has just ended.
        return None, 0
    place, ordered = queue.index(run), run.handler.ordered
    running = [one for one in queue if one.status == RunStatus.RUNNING and one != run]
    earlier = [one for one in queue[:place] if ordered or one.status == RunStatus.PENDING]
    holds = ordered and run.status == RunStatus.RETRYING
    return next(iter(running + earlier), None), len(queue) - place - 1 if holds else 0


def _summary(most: int) -> dict[str, Any]:
    """What has failed, and what is already being done about it."""
    groups = failures.groups()
    under_way = Reprocessing.objects.filter(UNDER_WAY).order_by("-pk")[:MOST_UNDER_WAY]
    return {
        "failed": sum(group.count for group in groups),
        "causes": len(groups),
        "groups": groups[:most],
        "under_way": under_way,
    }
