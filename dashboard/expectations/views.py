from django.contrib import messages
from django.db.models import Case, F, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import list_file, list_sheet, sorted_as_page
from dashboard.common.lists import show_list
from dashboard.common.stale import require_seen
from dashboard.expectations import text
from dashboard.expectations.filters import ExpectationFilter
from dashboard.expectations.tables import ExpectationTable
from ingest.actions import by_hand, expectations
from ingest.actions.reasons import required_reason
from ingest.models.expectations import Expectation
from ingest.models.sources import Source
from ingest.rules.expectations import Status

EXPORTED = [
    *("id", "source__name", "external_id", "direction", "amount", "status"),
    *("due_at", "not_before", "created_at", "payment_id"),
]


@requires(Permission.READ)
def expectation_list(request: HttpRequest) -> HttpResponse:
    filters = ExpectationFilter(request.GET, Expectation.objects.prefetch_related("source"))
    return show_list(request, "expectations/list.html", filters, ExpectationTable, live=True, counted=True)


@requires(Permission.READ)
def expectation_page(request: HttpRequest, pk: int) -> HttpResponse:
    expectation = get_object_or_404(Expectation.objects.select_related("source", "payment"), pk=pk)
    answer = text.answer(expectation, timezone.now())
    context = {
        "expectation": expectation,
        "answer": answer,
        "status": text.status_badge(answer.status),
        "strays": expectations.unread_news(expectation),
        "recordable": answer.status == Status.OVERDUE and by_hand.is_allowed(expectation.source),
    }
    return render(request, "expectations/detail.html", context)


@requires(Permission.RECORD)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    expectation = get_object_or_404(Expectation, pk=pk)
    require_seen(request, expectation.stored_status, expectation.payment_id)
    expectations.cancel(actor(request), expectation, timezone.now(), required_reason(request.POST.get("reason", "")))
    messages.success(request, _("The expectation is cancelled."))
    return redirect("expectation", pk)


@requires(Permission.MANAGE)
@require_POST
def expect_payouts(request: HttpRequest, pk: int) -> HttpResponse:
    source, wanted = get_object_or_404(Source, pk=pk), request.POST.get("expect") == "on"
    expectations.expect_every_payout(actor(request), source, wanted, timezone.now())
    messages.success(request, _("The settings are saved."))
    return redirect("source", pk)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    overdue = When(stored_status=Status.WAITING, due_at__lte=timezone.now(), then=Value(Status.OVERDUE.value))
    rows = Expectation.objects.annotate(status=Case(overdue, default=F("stored_status"))).order_by("id")
    found = sorted_as_page(request, ExpectationFilter(request.GET, rows).checked(), ExpectationTable)
    sheet = list_sheet("Expectations", found, EXPORTED, status=text.STATUS_WORDS)
    return list_file(request, "expectation", found, sheet)
