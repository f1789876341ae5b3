from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from dashboard.common.access import Permission, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import list_file, sorted_as_page
from dashboard.common.lists import show_list
from dashboard.journal import text
from dashboard.journal.filters import ChangeFilter
from dashboard.journal.tables import ChangeTable, journal_sheet
from ingest.actions.figures import totals_of_changes
from ingest.models.changes import Change
from ingest.models.payments import row_ids_of
from ingest.models.tallies import ChangeTally


@requires(Permission.READ)
def journal(request: HttpRequest) -> HttpResponse:
    filters = ChangeFilter(request.GET, Change.objects.prefetch_related("source").defer("stored_payment"))
    return show_list(request, "journal/list.html", filters, ChangeTable)


@requires(Permission.READ)
def totals(request: HttpRequest) -> HttpResponse:
    """Apart from the list, since a selection that has no tallies takes as long to add up as it is large."""
    filters = ChangeFilter(request.GET, Change.objects.all())
    tallies = filters.tallies(ChangeTally.objects.all())
    chosen = filters.qs if tallies is None else tallies
    figure = filters.form.cleaned_data["figure"] or "net"
    context = {"totals": totals_of_changes(chosen, figure), "figure": text.FIGURES[figure]}
    return render(request, "journal/_totals.html", context)


@requires(Permission.READ)
def change(request: HttpRequest, pk: int) -> HttpResponse:
    change = get_object_or_404(Change.objects.select_related("source", "payment", "corrects"), pk=pk)
    siblings = Change.objects.filter(payment__in=row_ids_of(change.payment.merged_into_id or change.payment_id))
    context = {
        "change": change,
        "after": change.public(change.source.name).payment,
        "corrections": siblings.filter(corrects=change).order_by("id"),
        "runs": change.runs.select_related("handler").order_by("handler__name"),
    }
    return render(request, "journal/detail.html", context)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    found = ChangeFilter(request.GET, Change.objects.order_by("id")).checked()
    return list_file(request, "change", found, journal_sheet(sorted_as_page(request, found, ChangeTable)))
