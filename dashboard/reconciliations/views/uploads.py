"""From a file to a finished reconciliation: upload, columns, progress."""

from dataclasses import asdict
from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.htmx import is_htmx
from dashboard.reconciliations.forms import MappingForm, UploadForm
from dashboard.reconciliations.text import reading
from ingest.actions.reconciliation import uploads
from ingest.models.reconciliations import LedgerFile, Reconciliation, Stage
from ingest.models.sources import Source
from ingest.rules.ledger.cells import column_letter
from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.periods import Basis, suggest_period
from ingest.rules.ledger.preview import Preview, preview
from ingest.rules.ledger.words import Topic, key_of


@requires(Permission.RECONCILE)
def upload(request: HttpRequest) -> HttpResponse:
    sources = list(Source.objects.all()[:2])
    form = UploadForm(
        request.POST or None, request.FILES or None, initial={"sources": sources if len(sources) == 1 else []}
    )
    if form.is_valid():
        try:
            draft = uploads.upload(actor(request), *form.ledger(), form.cleaned_data["sources"], timezone.now())
            return redirect("reconciliation-columns", draft.pk)
        except LedgerRefused as refused:
            form.add_error(None, reading.refusal(refused.cause, refused.details))
    return render(request, "reconciliations/upload.html", {"form": form, "has_sources": bool(sources)})


@requires(Permission.RECONCILE)
def columns(request: HttpRequest, pk: int) -> HttpResponse:
    """Each change of a choice posts the form for a new preview. Only the `start` button starts."""
    draft = get_object_or_404(Reconciliation, pk=pk)
    if draft.stage not in uploads.UNFINISHED:
        return redirect("reconciliation", pk)
    form = MappingForm(draft, request.POST)
    form.is_valid()
    sources = list(draft.sources.order_by("name"))
    seen = preview(form.opened, form.choices, ZoneInfo(sources[0].time_zone))
    is_a_list = bool(seen.ledger and not seen.ledger.has_amounts)
    suggestion = suggest_period(seen.ledger, timezone.localdate()) if seen.ledger and not is_a_list else None
    if "start" not in request.POST:
        form.suggest(suggestion.period if suggestion else None)
    elif seen.ledger:
        if not is_a_list:
            form.require_period()
        if form.is_valid():
            uploads.start(actor(request), draft, form.choices, form.period)
            return redirect("reconciliation", pk)
    form.offer(seen)
    context = {
        "reconciliation": draft,
        "form": form,
        "sources": sources,
        "is_refresh": is_htmx(request),
        "questions": [(word, reading.TOPICS[word.topic], form.question(word)) for word in seen.words],
        "period_note": suggestion and reading.period(suggestion),
        "doubts_period": suggestion and suggestion.basis is Basis.DOUBTFUL,
        **_shown(seen),
    }
    if draft.refusal and request.method == "GET":
        context["refusal"] = reading.refusal(**draft.refusal)
    return render(request, "reconciliations/columns.html", context)


def _shown(seen: Preview) -> dict[str, Any]:
    roles = {index: reading.ROLES[role] for role, index in seen.layout.columns.items()}
    stored = seen.ledger.to_json() if seen.ledger else None
    return {
        **(reading.for_page(stored) if stored else {}),
        "preview": seen,
        "refusal": seen.refusal and reading.refusal(seen.refusal.cause, seen.refusal.details),
        "has_unreadable": stored and stored["unreadable"],
        "headings": [(column_letter(index), name, roles.get(index)) for index, name in enumerate(seen.layout.names)],
        "entries": [
            (
                row,
                reading.amount(row.amount, row.currency),
                row.problem and reading.problem(row.sheet, row.line, **asdict(row.problem)),
                key_of(Topic.ROW, row.name),
            )
            for row in seen.entries
        ],
    }


@requires(Permission.RECONCILE)
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    reconciliation = get_object_or_404(Reconciliation, pk=pk)
    if reconciliation.stage != Stage.QUEUED:
        return redirect("reconciliation", pk)
    percent = LedgerFile.objects.values_list("percent", flat=True).get(pk=pk)
    return render(request, "reconciliations/progress.html", {"reconciliation": reconciliation, "percent": percent})


@requires(Permission.RECONCILE)
@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    uploads.discard(actor(request), get_object_or_404(Reconciliation, pk=pk))
    return redirect("reconciliations")


@requires(Permission.RECONCILE)
@require_POST
def repeat(request: HttpRequest, pk: int) -> HttpResponse:
    finished = get_object_or_404(Reconciliation, pk=pk, stage=Stage.FINISHED)
    return redirect("reconciliation", uploads.repeat(actor(request), finished, timezone.now()).pk)
