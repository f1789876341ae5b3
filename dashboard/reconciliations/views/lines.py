"""One line of a reconciliation: its payments, candidates and explanations."""

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.reconciliations.forms import ExplanationForm, LinkForm
from dashboard.reconciliations.text import wording
from ingest.actions.reconciliation import manual_matches
from ingest.actions.reconciliation.changes import beside_now
from ingest.actions.reconciliation.explanations import Explanations, explain
from ingest.models.reconciliations import Line

PAYMENTS_SHOWN = 100


@requires(Permission.RECONCILE)
def line(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Line, pk=pk)
    form = ExplanationForm(request.POST or None)
    if form.is_valid():
        explain(actor(request), found, form.cleaned_data["text"], timezone.now())
        return redirect("reconciliation-line", pk)
    then = list(zip(found.payment_ids, found.states, found.nets, strict=True))
    context = {
        "line": found,
        "meaning": wording.OUTCOMES[found.outcome],
        "remarks": wording.remarks(found),
        "changes": beside_now(then[:PAYMENTS_SHOWN]),
        "candidates": [(one.payment, wording.LIKENESSES[one.likeness]) for one in manual_matches.candidates_for(found)],
        "links": manual_matches.manual_matches_on(found).select_related("payment"),
        "explanations": Explanations(found.reconciliation).of(found),
        "form": form,
    }
    return render(request, "reconciliations/line.html", context)


@requires(Permission.RECONCILE)
@require_POST
def link(request: HttpRequest, pk: int) -> HttpResponse:
    manual_matches.link(actor(request), get_object_or_404(Line, pk=pk), _payment_id(request), timezone.now())
    messages.success(request, _("Linked. This reconciliation stays as it is; the next one will follow the link."))
    return redirect("reconciliation-line", pk)


@requires(Permission.RECONCILE)
@require_POST
def unlink(request: HttpRequest, pk: int) -> HttpResponse:
    manual_matches.unlink(actor(request), get_object_or_404(Line, pk=pk), _payment_id(request))
    return redirect("reconciliation-line", pk)


def _payment_id(request: HttpRequest) -> int:
    form = LinkForm(request.POST)
    if not form.is_valid():
        raise BadRequest("payment must be an id")
    return form.cleaned_data["payment"]
