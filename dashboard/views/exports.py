"""Whatever the events and payments lists have filtered, as a file."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.urls import path
from django.utils import timezone

from dashboard.access import Permission, actor, requires
from dashboard.exports.download import download
from dashboard.exports.writers import Sheet
from dashboard.filters.events import EventFilter
from dashboard.filters.payments import PaymentFilter
from ingest.actions import audit
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.rules.masking import mask_text

EVENT_FIELDS = [
    *("id", "received_at", "source__name", "type", "status", "provider_status", "problem", "external_id", "payment_id")
]
PAYMENT_FIELDS = [
    *("id", "source__name", "external_id", "end_to_end_id", "kind", "direction", "state", "dispute", "flags"),
    *("currency", "amount", "fee", "returned", "blocked", "net", "counterparty", "reason", "started_at", "settled_at"),
]
OUR_WORDS = {"id", "payment_id", "source", "status", "kind", "direction", "state", "dispute", "flags"}


@requires(Permission.EXPORT)
def events(request: HttpRequest) -> StreamingHttpResponse:
    found = EventFilter(request.GET, Event.objects.with_status()).checked()
    return _export(request, "event", found.order_by("received_at", "id"), EVENT_FIELDS)


@requires(Permission.EXPORT)
def payments(request: HttpRequest) -> StreamingHttpResponse:
    found = PaymentFilter(request.GET, Payment.objects.all()).checked()
    return _export(request, "payment", found.order_by("started_at", "id"), PAYMENT_FIELDS)


def _export(request: HttpRequest, name: str, found: QuerySet[Any], fields: list[str]) -> StreamingHttpResponse:
    columns = [field.removesuffix("__name") for field in fields]
    rows = _rows(found.values_list(*fields), timezone.get_current_timezone())
    response = download(request, f"{name}s", Sheet(f"{name}s".title(), columns, rows, OUR_WORDS))
    filters = {key: mask_text(str(value)) for key, value in request.GET.items() if value and key != "q"}
    audit.record(actor(request), f"{name}.export", filters=filters)
    return response


def _rows(found: QuerySet[Any, Any], zone: tzinfo) -> Iterator[list[Any]]:
    for row in found.iterator():
        yield [_cell(value, zone) for value in row]


def _cell(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(zone)
    if isinstance(value, list):
        return " ".join(value)
    return str(value) if isinstance(value, int) else value  # The only integers are ids, which are text.


urlpatterns = [
    path("events/export/", events, name="events-export"),
    path("payments/export/", payments, name="payments-export"),
]
