from typing import Any

from django.contrib import messages
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.bodies import body_response
from dashboard.common.lists import show_list
from dashboard.common.masking import Masker, masker_for
from dashboard.deliveries.filters import DeliveryFilter
from dashboard.deliveries.tables import DeliveryTable, leading_reading
from dashboard.deliveries.text.refusals import explain
from dashboard.deliveries.text.signatures import steps
from ingest.actions import deliveries, inbox, personal_values, recovery
from ingest.actions.refusals import refusal_groups
from ingest.models.deliveries import Delivery, SetAside, Unread
from ingest.rules import redaction
from ingest.rules.duplicates import Duplicate
from ingest.rules.messages import MOST_EVENTS

LONGEST_SHOWN = 200_000  # Characters of a body.


@requires(Permission.READ)
def delivery_list(request: HttpRequest) -> HttpResponse:
    rows = Delivery.objects.defer("body", "headers").annotate(size=Length("body"))
    filters = DeliveryFilter(request.GET, rows.prefetch_related("source", "set_aside", leading_reading()))
    context = {"groups": [] if filters.form.has_changed() else refusal_groups(timezone.now())}
    return show_list(request, "deliveries/list.html", filters, DeliveryTable, context, live=True, counted=True)


@requires(Permission.READ)
def delivery_page(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery.objects.select_related("source"), pk=pk)
    masker = masker_for(request, delivery)
    context = {
        "delivery": delivery,
        "source": delivery.source,
        "scheme": delivery.source.rules.scheme and _(delivery.source.rules.scheme),
        **_events(delivery),
        "steps": steps(delivery) if delivery.verdict and not delivery.erased_at else [],
        "acceptable": deliveries.can_be_accepted(delivery),
        "masker": masker,
        **_outside_text(delivery, masker),
    }
    return render(request, "deliveries/detail.html", context)


@requires(Permission.OPERATE)
@require_POST
def download(request: HttpRequest, pk: int) -> HttpResponse:
    return body_response(actor(request), get_object_or_404(Delivery, pk=pk))


@requires(Permission.OPERATE)
@require_POST
def accept(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, pk=pk)
    recovery.accept_stale(actor(request), delivery, request.POST.get("reason", ""), timezone.now())
    messages.success(request, _("The delivery is accepted."))
    return redirect("delivery", pk)


@requires(Permission.OPERATE)
@require_POST
def promote(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery.objects.only("pk"), pk=pk)
    position = int(text) if (text := request.POST.get("position", "")).isdecimal() and len(text) < 5 else 0
    event = inbox.promote(actor(request), delivery.pk, request.POST.get("reason", ""), timezone.now(), position)
    messages.success(request, _("The delivery is now event %(event)s.") % {"event": event})
    return redirect("delivery", pk)


@requires(Permission.OPERATE)
@require_POST
def read_again(request: HttpRequest, pk: int) -> HttpResponse:
    deliveries.read_again(actor(request), get_object_or_404(Delivery.objects.defer("body"), pk=pk))
    messages.success(request, _("A worker will try to read it again."))
    return redirect("delivery", pk)


def _events(delivery: Delivery) -> dict[str, Any]:
    """Whether it is unread is asked first, so that one that is read meanwhile does not seem to hold no event."""
    is_unread = Unread.objects.filter(pk=delivery.pk).exists()
    readings = list(delivery.readings.select_related("event").defer("event__part").order_by("position"))
    personal_values.expect_rows(readings)
    return {
        "is_unread": is_unread,
        "reading": readings[0] if len(readings) == 1 else None,
        "readings": readings,
        "new_events": sum(not one.duplicate for one in readings),
        "doubtful": [one for one in readings if one.duplicate not in (None, Duplicate.PLAIN)],
        "set_aside": SetAside.objects.filter(pk=delivery.pk).first(),
        "most_events": MOST_EVENTS,
    }


def _outside_text(delivery: Delivery, masker: Masker) -> dict[str, Any]:
    """What the sender wrote. Revealing lifts the masks from personal data, never from secrets or signatures."""
    secrets = deliveries.secrets_to_hide()
    body = masker.body(redaction.without_secrets(bytes(delivery.body), secrets))
    if not delivery.verified:
        body = redaction.shown_text(body, secrets)
    findings = deliveries.diagnose(delivery) if delivery.refused and not delivery.erased_at else []
    redacted = redaction.shown_headers(delivery.headers, secrets)
    headers = [(masker.text(name), masker.text(value)) for name, value in redacted]
    return {
        "findings": [explain(finding, delivery.source, dict(headers)) for finding in findings],
        "headers": headers,
        "size": len(delivery.body),
        "body": body[:LONGEST_SHOWN],
        "body_is_cut": len(body) > LONGEST_SHOWN,
    }
