from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import sorted_as_page
from dashboard.common.links import rows_url
from dashboard.common.lists import show_list
from dashboard.reconciliations.filters import LineFilter, ReconciliationFilter
from dashboard.reconciliations.tables import LineTable, ReconciliationTable
from dashboard.reconciliations.text import reports, wording
from dashboard.reconciliations.text.reading import for_page
from ingest.actions import audit
from ingest.actions.reconciliation.changes import changes_since
from ingest.actions.reconciliation.differences import catch_up, standings_of
from ingest.models.reconciliations import LedgerFile, Reconciliation, Stage
from ingest.rules.matching import Outcome

CHANGES_SHOWN = 100


@requires(Permission.RECONCILE)
def reconciliations(request: HttpRequest) -> HttpResponse:
    filters = ReconciliationFilter(request.GET, Reconciliation.objects.prefetch_related("sources"))
    return show_list(request, "reconciliations/list.html", filters, ReconciliationTable)


@requires(Permission.RECONCILE)
def reconciliation(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Reconciliation, pk=pk)
    if found.stage == Stage.QUEUED:  # At this same address, so that Back from the result skips it.
        percent = LedgerFile.objects.values_list("percent", flat=True).get(pk=pk)
        return render(request, "reconciliations/progress.html", {"reconciliation": found, "percent": percent})
    if request.headers.get("HX-Trigger") == "progress":
        return HttpResponseClientRefresh()
    if found.stage != Stage.FINISHED:
        return redirect("reconciliation-columns", pk)
    sources = list(found.sources.order_by("name"))
    catch_up(timezone.now(), *sources)
    reading, totals = found.reading, found.totals
    context = {
        "reconciliation": found,
        "period": wording.period(found),
        "basis": wording.basis(found),
        "doubts": wording.doubts(found),
        "standings": standings_of(found),
        "statements": [
            (source, rows_url("statement", source=source.name, since=found.since, until=found.until))
            for source in sources
            if found.since and found.until
        ],
        **for_page(reading),
        "answers": sum(part.count for own in totals.values() for part in own.outcomes.values()),
        "currencies": [
            (currency, own, [(wording.step(name), amount) for name, amount in own.bridge.items()])
            for currency, own in totals.items()
        ],
        "may_suggest": any(Outcome.ONLY_IN_LEDGER in own.outcomes for own in totals.values()),
        "has_file": LedgerFile.objects.filter(pk=pk).exists(),
    }
    filters = LineFilter(request.GET, found.lines.all())
    return show_list(request, "reconciliations/result.html", filters, LineTable, context)


@requires(Permission.RECONCILE)
def changes(request: HttpRequest, pk: int) -> HttpResponse:
    found = changes_since(get_object_or_404(Reconciliation, pk=pk, stage=Stage.FINISHED), CHANGES_SHOWN + 1)
    context = {"changes": found[:CHANGES_SHOWN], "has_more": len(found) > CHANGES_SHOWN}
    return render(request, "reconciliations/_changes.html", context)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest, pk: int) -> File:
    found = get_object_or_404(Reconciliation, pk=pk, stage=Stage.FINISHED)
    lines = sorted_as_page(request, LineFilter(request.GET, found.lines.all()).checked(), LineTable)
    record = partial(audit.record, actor(request), "reconciliation.export", found)
    return File(f"reconciliation-{pk}", reports.as_sheets(found, lines), record, lines)
