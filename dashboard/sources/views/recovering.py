from datetime import datetime
from functools import partial

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.form_errors import checked
from dashboard.common.writers import Sheet
from dashboard.sources.forms.sources import ShownForm
from ingest.actions import audit, quarantine, recovery
from ingest.models.sources import Source
from ingest.rules.verification import Allowance


@requires(Permission.OPERATE)
@require_POST
def recover(request: HttpRequest, pk: int) -> HttpResponse:
    recovery.start(actor(request), get_object_or_404(Source, pk=pk), timezone.now())
    return _back(pk)


@requires(Permission.OPERATE)
@require_POST
def accept_stale(request: HttpRequest, pk: int) -> HttpResponse:
    source, reason = get_object_or_404(Source, pk=pk), request.POST.get("reason", "")
    recovery.start(actor(request), source, _shown_at(request), accept_stale=True, reason=reason)
    return _back(pk)


@requires(Permission.OPERATE)
@require_POST
@exported
def event_ids(request: HttpRequest, pk: int) -> File:
    source = get_object_or_404(Source, pk=pk)
    sheet = Sheet("Event-Ids", ["Event-Id"], ([one] for one in recovery.unverified_event_ids(source).iterator()))
    record = partial(audit.record, actor(request), "quarantine.export", source)
    # Finding them reads every delivery of the source.
    return File(f"{source.name}-unverified-event-ids", [sheet], record, source.deliveries.all())


@requires(Permission.MANAGE)
@require_POST
def discard(request: HttpRequest, pk: int, allowance: str) -> HttpResponse:
    if allowance not in list(Allowance):
        raise Http404
    source, reason = get_object_or_404(Source, pk=pk), request.POST.get("reason", "")
    quarantine.discard(actor(request), source, Allowance(allowance), reason, _shown_at(request))
    messages.success(request, _("A worker is discarding these deliveries."))
    return _back(pk)


def _shown_at(request: HttpRequest) -> datetime:
    now = timezone.now()
    return min(checked(ShownForm(request.POST))["shown_at"] or now, now)


def _back(pk: int) -> HttpResponse:
    return redirect(reverse("source", args=[pk], fragment="quarantine"))
