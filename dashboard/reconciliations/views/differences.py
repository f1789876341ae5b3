"""The one list of differences that finance works down."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires, signed_in
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import list_file, sorted_as_page
from dashboard.common.form_errors import checked
from dashboard.common.htmx import previous_page
from dashboard.common.lists import show_list
from dashboard.reconciliations.difference_forms import AssignForm, ExplainAllForm
from dashboard.reconciliations.filters import DifferenceFilter
from dashboard.reconciliations.tables import DifferenceTable
from dashboard.reconciliations.text.differences import as_sheet
from ingest.actions.reconciliation import differences as actions
from ingest.actions.reconciliation.explanations import explain_all
from ingest.models.reconciliations import Coverage, Difference


@requires(Permission.RECONCILE)
def differences(request: HttpRequest) -> HttpResponse:
    filters = _filters(request)
    context = {
        "total": filters.qs.count(),
        "is_open": not request.GET.get("standing"),
        "has_reconciled": Coverage.objects.exists,
        "owners": AssignForm(initial={"owner": signed_in(request).username}, auto_id="assign_%s")["owner"],
    }
    return show_list(request, "reconciliations/differences.html", filters, DifferenceTable, context)


@requires(Permission.RECONCILE)
@require_POST
def assign(request: HttpRequest) -> HttpResponse:
    given = checked(AssignForm(request.POST))
    count = actions.assign(actor(request), given["difference"], given["owner"])
    messages.success(request, _("Differences that changed owner: %(count)s.") % {"count": count})
    return redirect(previous_page(request))


@requires(Permission.RECONCILE)
@require_POST
def explain(request: HttpRequest) -> HttpResponse:
    given = checked(ExplainAllForm(request.POST))
    count = explain_all(actor(request), given["difference"], given["text"], timezone.now())
    messages.success(request, _("Differences explained: %(count)s.") % {"count": count})
    if count < len(given["difference"]):
        messages.warning(request, _("The others are no longer open, and were left as they are."))
    return redirect(previous_page(request))


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    found = sorted_as_page(request, _filters(request).checked().order_by("day", "id"), DifferenceTable)
    return list_file(request, "difference", found, as_sheet(found, timezone.now()))


def _filters(request: HttpRequest) -> DifferenceFilter:
    actions.catch_up(timezone.now())
    return DifferenceFilter(request.GET, Difference.objects.select_related("line", "source", "owner"))
