from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import checked
from dashboard.common.htmx import is_htmx, previous_page
from dashboard.lookups.forms import DaysForm
from ingest.actions.lookups import sweeps
from ingest.models.lookups import UNFINISHED, Sweep
from ingest.models.sources import Source

DAYS_SHOWN = 30
SWEEPS_SHOWN = 5


@requires(Permission.READ)
def days(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    began, yesterday = source.day_of(source.created_at), source.day_of(timezone.now()) - timedelta(days=1)
    since = min(max(yesterday - timedelta(days=DAYS_SHOWN - 1), began + timedelta(days=1)), yesterday)
    usual = {"since": str(since), "until": str(yesterday)}
    form = DaysForm({name: request.GET.get(name) or day for name, day in usual.items()})
    context = {
        "source": source,
        "form": form,
        "days": form.days if form.is_valid() else None,
        "began": began,
        "reaches_back": form.is_valid() and form.days[0] <= began,
        "running": source.sweeps.filter(UNFINISHED).order_by("id"),
        "finished": source.sweeps.exclude(UNFINISHED).order_by("-finished_at")[:SWEEPS_SHOWN],
    }
    return render(request, "lookups/days.html", context)


@requires(Permission.RECORD)
@require_POST
def start(request: HttpRequest, pk: int) -> HttpResponse:
    days = checked(form := DaysForm(request.POST))
    sweeps.start(actor(request), get_object_or_404(Source, pk=pk), *form.days, timezone.now())
    return redirect(reverse("source-days", args=[pk], query=days))


@requires(Permission.READ)
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    sweep = get_object_or_404(Sweep, pk=pk)
    if sweep.finished_at and is_htmx(request) and "/days/" in previous_page(request):  # Its table is out of date.
        return HttpResponseClientRefresh()
    return render(request, "lookups/_progress.html", {"sweep": sweep})


@requires(Permission.RECORD)
@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponse:
    sweeps.stop(actor(request), get_object_or_404(Sweep, pk=pk), timezone.now())
    return redirect(previous_page(request))
