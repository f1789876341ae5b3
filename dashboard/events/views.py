from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from dashboard.common.access import Permission, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import list_file, list_sheet, sorted_as_page
from dashboard.common.lists import PAGE_SIZE, show_list
from dashboard.common.masking import masker_for
from dashboard.common.paging import paginate
from dashboard.events.filters import EventFilter
from dashboard.events.tables import EventTable
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.providers import documented_types
from ingest.rules import masking
from ingest.rules.terms import id_term

MOST_KEYS = 200
EXPORTED = [
    *("id", "received_at", "source__name", "type", "status", "provider_status", "problem", "external_id"),
    *("payment_id", "origin"),
]


@requires(Permission.READ)
def events(request: HttpRequest) -> HttpResponse:
    rows = Event.objects.with_status().select_related("source").defer("stored_facts", "part")
    types = sorted(documented_types())
    filters = EventFilter(request.GET, rows)
    return show_list(request, "events/list.html", filters, EventTable, {"types": types}, live=True, counted=True)


@requires(Permission.READ)
def event(request: HttpRequest, pk: int) -> HttpResponse:
    event = get_object_or_404(Event.objects.with_status().select_related("source", "delivery", "payment"), pk=pk)
    masker = masker_for(request, event)
    body = event.body
    readings = event.readings.select_related("delivery").defer("delivery__body", "delivery__headers")
    context = {
        "event": event,
        "masker": masker,
        "is_utf8": body.decode(errors="ignore").encode() == body,
        "page": paginate(readings, "delivery", request.GET.get("cursor"), PAGE_SIZE),
        "runs": event.runs.select_related("handler").order_by("handler__name"),
        "transfers": _transfers(event)[:PAGE_SIZE],
    }
    if event.payload and len(body) <= masking.LONGEST_INDENTED:
        context["payload"] = masking.mask(event.payload)
    else:
        context["body"] = masker.body(body)
    if event.problem and event.payload is not None:
        paths = event.source.dialect.paths
        context["problems"] = {field: paths.get(field, ()) for field in event.problem.split(", ")}
        context["keys"] = list(dict.fromkeys(masking.masked_keys(event.payload)))[:MOST_KEYS]
    return render(request, "events/detail.html", context)


def _transfers(event: Event) -> QuerySet[Payment]:
    """The payments of a batch, if the event is about one."""
    batch = event.facts.ids.get("batch_id")
    if not batch or event.payment_id:
        return Payment.objects.none()
    return Payment.objects.filter(source=event.source, terms__term=id_term(batch)).order_by("id")


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    found = EventFilter(request.GET, Event.objects.with_status()).checked()
    found = sorted_as_page(request, found.order_by("received_at", "id"), EventTable)
    return list_file(request, "event", found, list_sheet("Events", found, EXPORTED))
