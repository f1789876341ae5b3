from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.filters import FilterSet
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.htmx import is_htmx
from dashboard.common.lists import show_list
from dashboard.common.masking import revealable
from dashboard.reprocessings import text as words
from dashboard.reprocessings.forms import RateForm, ResumeForm, StartForm
from dashboard.reprocessings.tables import ReprocessingTable
from dashboard.runs.filters import chosen_runs
from ingest.actions.reprocessing import control, selecting
from ingest.actions.reprocessing.obstacles import new_causes, obstacles
from ingest.actions.reprocessing.scheduling import TOO_MANY, WATCHED
from ingest.models.reprocessings import Reprocessing, Stage


@requires(Permission.READ)
def reprocessings(request: HttpRequest) -> HttpResponse:
    started = FilterSet(request.GET, Reprocessing.objects.exclude(stage=Stage.PREVIEW))
    return show_list(request, "reprocessings/list.html", started, ReprocessingTable, live=True)


@requires(Permission.OPERATE)
@require_POST
def select(request: HttpRequest) -> HttpResponse:
    return redirect("reprocessing", selecting.select_runs(*chosen_runs(request), timezone.now()).pk)


@requires(Permission.READ)
@revealable(Reprocessing)
def reprocessing(request: HttpRequest, pk: int) -> HttpResponse:
    return _show(request, get_object_or_404(Reprocessing, pk=pk))


@requires(Permission.OPERATE)
@require_POST
def start(request: HttpRequest, pk: int) -> HttpResponse:
    preview, form = get_object_or_404(Reprocessing, pk=pk), StartForm(request.POST)
    if form.is_valid():
        with errors_shown_on(form):
            trial = "trial" in request.POST
            started = control.start(actor(request), preview, now=timezone.now(), trial=trial, **form.cleaned_data)
            if started.pk != pk:
                text = _("%(author)s has already started a rerun of these runs. This is it.")
                messages.info(request, text % {"author": started.author})
            return redirect("reprocessing", started.pk)
    return _show(request, preview, form)


@requires(Permission.OPERATE)
@require_POST
def pause(request: HttpRequest, pk: int) -> HttpResponse:
    control.pause(actor(request), get_object_or_404(Reprocessing, pk=pk))
    return redirect("reprocessing", pk)


@requires(Permission.OPERATE)
@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    paused, form = get_object_or_404(Reprocessing, pk=pk), ResumeForm(request.POST)
    if not form.is_valid():
        return _show(request, paused, form)
    control.resume(actor(request), paused, timezone.now(), **form.cleaned_data)
    return redirect("reprocessing", pk)


@requires(Permission.OPERATE)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    control.cancel(actor(request), get_object_or_404(Reprocessing, pk=pk), timezone.now())
    return redirect("reprocessing", pk)


def _show(request: HttpRequest, reprocessing: Reprocessing, form: RateForm | None = None) -> HttpResponse:
    now, is_preview = timezone.now(), reprocessing.stage == Stage.PREVIEW
    as_it_was = {
        "rate": reprocessing.rate,
        "resumed_at": reprocessing.resumed_at and reprocessing.resumed_at.isoformat(),
    }
    context = {
        "reprocessing": reprocessing,
        "form": form or (StartForm() if is_preview else ResumeForm(initial=as_it_was)),
        "money": words.money(reprocessing),
        "warnings": words.warnings(reprocessing),
        "left_out": words.left_out(reprocessing),
        "obstacles": obstacles(reprocessing, now)[0] if reprocessing.stage in (Stage.PREVIEW, Stage.RUNNING) else [],
    }
    if is_preview:
        limits = {"trial": control.TRIAL, "too_many": TOO_MANY, "watched": WATCHED}
        return render(request, "reprocessings/preview.html", context | limits)
    context |= {
        "headline": words.headline(reprocessing),
        "time_left": reprocessing.time_left(now),
        "causes": [] if reprocessing.stage == Stage.RUNNING else new_causes(reprocessing),
    }
    template = "reprocessings/_progress.html" if is_htmx(request) else "reprocessings/detail.html"
    return render(request, template, context)
