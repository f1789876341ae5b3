from hashlib import sha256

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.common.access import Permission, requires
from dashboard.common.exports import export_list, list_sheet, sorted_as_page
from dashboard.common.lists import show_list
from dashboard.payments.filters import PaymentFilter
from dashboard.payments.tables import PaymentTable
from ingest.actions.totals import totals_by_currency
from ingest.models.payments import Payment

EXPORTED = [
    *("id", "source__name", "external_id", "end_to_end_id", "kind", "direction", "state", "dispute", "flags"),
    *("currency", "amount", "fee", "returned", "blocked", "net", "counterparty", "reason", "started_at", "settled_at"),
]


@requires(Permission.READ)
def payments(request: HttpRequest) -> HttpResponse:
    filters = PaymentFilter(request.GET, Payment.objects.prefetch_related("source"))
    context = {
        "totals": lambda: totals_by_currency(filters.qs),  # A short list shows them with its rows.
        "now": timezone.now(),
        # A long list loads them apart, and keeps them through live updates until the filters change.
        "totals_id": f"totals-{sha256(request.GET.urlencode().encode()).hexdigest()[:12]}",
    }
    return show_list(request, "payments/list.html", filters, PaymentTable, context, live=True, counted=True)


@requires(Permission.READ)
def totals(request: HttpRequest) -> HttpResponse:
    chosen = PaymentFilter(request.GET, Payment.objects.all()).checked()
    return render(request, "payments/_totals.html", {"totals": totals_by_currency(chosen), "now": timezone.now()})


@requires(Permission.EXPORT)
def export(request: HttpRequest) -> StreamingHttpResponse:
    found = PaymentFilter(request.GET, Payment.objects.all()).checked()
    found = sorted_as_page(request, found.order_by("started_at", "id"), PaymentTable)
    return export_list(request, "payment", list_sheet("Payments", found, EXPORTED, totalled=["net"]))
