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
from dashboard.deliveries.tables import DeliveryTable
from dashboard.deliveries.text.refusals import explain
from dashboard.deliveries.text.signatures import steps
from ingest.actions import deliveries, inbox, recovery
from ingest.actions.refusals import refusal_groups
from ingest.models.deliveries import Delivery
from ingest.rules import redaction

LONGEST_SHOWN = 200_000  # Characters of a body.


@requires(Permission.READ)
def delivery_list(request: HttpRequest) -> HttpResponse:
    rows = Delivery.objects.defer("body", "headers").annotate(size=Length("body"))
    filters = DeliveryFilter(request.GET, rows.prefetch_related("source", "reading__event"))
    context = {"groups": [] if filters.form.has_changed() else refusal_groups(timezone.now())}
    return show_list(request, "deliveries/list.html", filters, DeliveryTable, context, live=True, counted=True)


@requires(Permission.READ)
def delivery_page(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery.objects.select_related("source"), pk=pk)
    masker = masker_for(request, delivery)
    context = {
        "delivery": delivery,
        "source": delivery.source,
        "reading": getattr(delivery, "reading", None),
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
    event = inbox.promote(actor(request), delivery.pk, request.POST.get("reason", ""), timezone.now())
    messages.success(request, _("The delivery is now event %(event)s.") % {"event": event})
    return redirect("delivery", pk)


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
