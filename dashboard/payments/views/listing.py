from hashlib import sha256

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.common.access import Permission, requires
from dashboard.common.exports import export_list, list_sheet, sorted_as_page
from dashboard.common.lists import show_list
from dashboard.payments.filters import PaymentFilter
from dashboard.payments.tables import PaymentTable
from ingest.models.payments import Payment
from ingest.rules.facts import MIRRORS, OPEN, PAID, Direction

EXPORTED = [
    *("id", "source__name", "external_id", "end_to_end_id", "kind", "direction", "state", "dispute", "flags"),
    *("currency", "amount", "fee", "returned", "blocked", "net", "counterparty", "reason", "started_at", "settled_at"),
]


@requires(Permission.READ)
def payments(request: HttpRequest) -> HttpResponse:
    filters = PaymentFilter(request.GET, Payment.objects.prefetch_related("source"))
    # A live update keeps the totals that it has, until the filters change.
    chosen = request.GET.urlencode()
    context = {"totals_id": f"totals-{sha256(chosen.encode()).hexdigest()[:12]}"}
    return show_list(request, "payments/list.html", filters, PaymentTable, context, live=True)


@requires(Permission.READ)
def totals(request: HttpRequest) -> HttpResponse:
    chosen = PaymentFilter(request.GET, Payment.objects.exclude(kind__in=MIRRORS)).checked()
    paid = Q(state__in=PAID, net__isnull=False)
    rows = chosen.values("currency").annotate(
        count=Count("*"),
        gross_in=Sum("amount", filter=paid & Q(direction=Direction.IN), default=0),
        gross_out=Sum("amount", filter=paid & Q(direction=Direction.OUT), default=0),
        fees=Sum("fee", filter=paid, default=0),
        returned_in=Sum("returned", filter=paid & Q(direction=Direction.OUT), default=0),
        returned_out=Sum("returned", filter=paid & Q(direction=Direction.IN), default=0),
        open=Sum("amount", filter=Q(state__in=OPEN), default=0),
        balance=Sum("net", default=0),
        unknown=Count("id", filter=Q(net=None)),
    )
    return render(request, "payments/_totals.html", {"totals": rows.order_by("currency"), "now": timezone.now()})


@requires(Permission.EXPORT)
def export(request: HttpRequest) -> StreamingHttpResponse:
    found = PaymentFilter(request.GET, Payment.objects.all()).checked()
    found = sorted_as_page(request, found.order_by("started_at", "id"), PaymentTable)
    return export_list(request, "payment", list_sheet("Payments", found, EXPORTED, totalled=["net"]))
