from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from dashboard import formats
from dashboard.access import Permission, actor, allowed, requires
from dashboard.filters.runs import RunFilter
from dashboard.forms.runs import MarkForm, chosen_runs
from dashboard.lists import show_list
from dashboard.tables.runs import RunTable, TickedRunTable, status_badge
from ingest.actions import failures, operating
from ingest.actions.reprocessing.obstacles import obstacle
from ingest.models.reprocessings import SelectedRun, Stage, Turn
from ingest.models.runs import GIVEN_UP, Attempt, Run, RunStatus
from ingest.models.workers import Worker
from ingest.rules.keys import superseded

GROUPS_ABOVE_LIST, MOST_GROUPS, MOST_ATTEMPTS = 4, 100, 100


@requires(Permission.READ)
def runs(request: HttpRequest) -> HttpResponse:
    filters = RunFilter(request.GET, Run.objects.select_related("handler", "event").defer("event__stored_facts"))
    table = TickedRunTable if allowed(request, Permission.OPERATE) else RunTable
    # The template calls this, and only for a whole page.
    context = {"groups": lambda: failures.groups(GROUPS_ABOVE_LIST)}
    return show_list(request, "runs/list.html", filters, table, context, live=True)


@requires(Permission.READ)
def failure_groups(request: HttpRequest) -> HttpResponse:
    groups = failures.groups(MOST_GROUPS)
    attempts = Attempt.objects.filter(run__in=[group.example_id for group in groups])
    tracebacks = dict(attempts.order_by("run_id", "-number").distinct("run_id").values_list("run", "traceback"))
    context = {"groups": [(group, tracebacks.get(group.example_id)) for group in groups], "most": MOST_GROUPS}
    return render(request, "runs/failures.html", context)


@requires(Permission.READ)
def run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("handler", "event__source", "event__payment"), pk=pk)
    event, payment, now = run.event, run.event.payment, timezone.now()
    selections = SelectedRun.objects.filter(event=event, handler=run.handler).exclude(turn=Turn.SKIPPED)
    waits = run.status in (RunStatus.PENDING, RunStatus.RETRYING)
    context = {
        "run": run,
        "badge": status_badge(run),
        "obstacle": waits and obstacle(run.handler, Worker.objects.alive(now), now),
        "attempts": run.history.annotate(length=F("finished_at") - F("started_at")).order_by("-number")[:MOST_ATTEMPTS],
        "idempotency_key": event.idempotency_key(run.handler.name),
        "superseded": payment and superseded(event.facts, payment.state, payment.dispute),
        "selections": selections.exclude(reprocessing__stage=Stage.PREVIEW).select_related("reprocessing"),
    }
    return render(request, "runs/detail.html", context)


@requires(Permission.OPERATE)
@require_POST
def mark(request: HttpRequest, undo: bool = False) -> HttpResponse:
    """Shows how many runs are meant and asks why, and then does it."""
    runs, selection = chosen_runs(request)
    now = timezone.now()
    form = MarkForm(request.POST if "counted_at" in request.POST else None, initial={"counted_at": now.isoformat()})
    if not form.is_valid():
        count = (runs.exclude(handled_at=None) if undo else runs.filter(GIVEN_UP)).count()
        context = {"form": form, "count": count, "undo": undo, "ticked": selection.get("runs")}
        return render(request, "runs/mark.html", context)
    runs, reason = runs.filter(finished_at__lte=form.cleaned_data["counted_at"]), form.cleaned_data["reason"]
    if undo:
        count = operating.unmark_handled(actor(request), runs, selection, reason)
        done = ngettext("%(count)s run counts as failed again.", "%(count)s runs count as failed again.", count)
    else:
        count = operating.mark_handled(actor(request), runs, selection, reason, now)
        done = ngettext(
            "%(count)s run is marked as handled elsewhere.", "%(count)s runs are marked as handled elsewhere.", count
        )
    messages.success(request, done % {"count": formats.number(count)})
    if count and len(ticked := selection.get("runs", ())) == 1:
        return redirect("run", ticked[0])
    return redirect(f"{reverse('runs')}?{request.GET.urlencode()}")


urlpatterns = [
    path("runs/", runs, name="runs"),
    path("runs/failures/", failure_groups, name="failures"),
    path("runs/mark/", mark, name="runs-mark"),
    path("runs/unmark/", mark, {"undo": True}, name="runs-unmark"),
    path("runs/<int:pk>/", run, name="run"),
]
