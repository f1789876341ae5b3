from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.access import Permission, requires
from dashboard.filters.events import EventFilter
from dashboard.lists import PAGE_SIZE, show_list
from dashboard.paging import paginate
from dashboard.tables.events import EventTable
from dashboard.veil import veil_for
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.rules import masking
from ingest.rules.providers import PROVIDERS
from ingest.rules.terms import id_term

MOST_KEYS = 200


@requires(Permission.READ)
def events(request: HttpRequest) -> HttpResponse:
    rows = Event.objects.with_status().select_related("source").defer("stored_facts")
    types = sorted(type for provider in PROVIDERS.values() for type in provider.types)
    return show_list(
        request, "events/list.html", EventFilter(request.GET, rows), EventTable, {"types": types}, live=True
    )


@requires(Permission.READ)
def event(request: HttpRequest, pk: int) -> HttpResponse:
    event = get_object_or_404(Event.objects.with_status().select_related("source", "delivery", "payment"), pk=pk)
    veil = veil_for(request, event)
    body = bytes(event.delivery.body)
    readings = event.readings.select_related("delivery").defer("delivery__body", "delivery__headers")
    context = {
        "event": event,
        "veil": veil,
        "page": paginate(readings, "delivery", request.GET.get("cursor"), PAGE_SIZE),
        "runs": event.runs.select_related("handler").order_by("handler__name"),
        "transfers": _transfers(event)[:PAGE_SIZE],
    }
    if event.payload and len(body) <= masking.LONGEST_INDENTED:
        context["payload"] = event.payload if veil.lifted else masking.mask(event.payload)
    else:
        context["body"] = veil.body(body)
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


urlpatterns = [path("events/", events, name="events"), path("events/<int:pk>/", event, name="event")]
