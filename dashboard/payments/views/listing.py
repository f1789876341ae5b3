from hashlib import sha256

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.common.access import Permission, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import list_file, list_sheet, sorted_as_page
from dashboard.common.filters import PERIOD
from dashboard.common.lists import show_list
from dashboard.payments.filters import PaymentFilter
from dashboard.payments.tables import PaymentTable
from ingest.actions.totals import tallied_totals, totals_by_currency
from ingest.models.events import origins_of_payment
from ingest.models.payments import Payment
from ingest.models.tallies import PaymentTally

EXPORTED = [
    *("id", "source__name", "external_id", "end_to_end_id", "kind", "direction", "state", "dispute", "flags"),
    *("currency", "amount", "fee", "returned", "blocked", "net", "counterparty", "reason", "started_at", "settled_at"),
    "origin",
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
    filters = PaymentFilter(request.GET, Payment.objects.all())
    tallies = filters.tallies(PaymentTally.objects.all(), apart_from=PERIOD)
    found = (
        totals_by_currency(filters.qs) if tallies is None else tallied_totals(filters.qs, tallies, *filters.period())
    )
    return render(request, "payments/_totals.html", {"totals": found, "now": timezone.now()})


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    found = PaymentFilter(request.GET, Payment.objects.all()).checked()
    found = sorted_as_page(request, found.order_by("started_at", "id"), PaymentTable)
    sheet = list_sheet("Payments", found.annotate(origin=origins_of_payment()), EXPORTED, totalled=["net"])
    return list_file(request, "payment", found, sheet)
