from collections.abc import Callable
from functools import wraps
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from dashboard.common.access import Permission, actor, requires
from dashboard.common.htmx import is_htmx
from dashboard.common.masking import Masker, masker_for
from dashboard.payments.forms import NoteForm
from dashboard.payments.text.drawing import draw
from dashboard.payments.text.reply import reply
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import findings
from dashboard.payments.text.wording import DISPUTES
from ingest.actions import notes
from ingest.actions.errors import ActionError
from ingest.models.events import Event
from ingest.models.payments import Payment

ID_NAMES = {
    "end_to_end_id": gettext_lazy("E2E id"),
    "transaction_id": gettext_lazy("Transaction id"),
    "original_transaction_id": gettext_lazy("Original transaction id"),
    "charge_id": gettext_lazy("Charge id"),
    "return_id": gettext_lazy("Return id"),
    "collection_id": gettext_lazy("Collection id"),
    "dispute_id": gettext_lazy("Dispute id"),
    "batch_id": gettext_lazy("Batch id"),
    "boleto_id": gettext_lazy("Boleto id"),
    "invoice_number": gettext_lazy("Invoice number"),
    "return_end_to_end_id": gettext_lazy("E2E id of the return"),
}


def follows_merges(view: Callable[[HttpRequest, Payment], HttpResponse]) -> Callable[[HttpRequest, int], HttpResponse]:
    """Gives a view its payment. A link to one that has since joined another leads to that one."""

    @wraps(view)
    def follow(request: HttpRequest, pk: int) -> HttpResponse:
        found = get_object_or_404(Payment.with_merged.select_related("source", "merged_into"), pk=pk)
        current = found.merged_into or found
        if not current.is_current:
            return render(request, "payments/vacated.html", context_of(current, masker_for(request, current)))
        if current != found and request.method == "GET" and request.resolver_match:
            return redirect(request.resolver_match.view_name, current.pk)
        return view(request, current)

    return follow


@requires(Permission.READ)
@follows_merges
def payment(request: HttpRequest, payment: Payment) -> HttpResponse:
    context = context_of(payment, masker_for(request, payment))
    trace = context["trace"]
    language = chosen_language(request.GET.get("reply"))
    with translation.override(language):
        context["reply"] = reply(trace)
    context |= {"reply_language": language, "languages": settings.LANGUAGES, "findings": findings(trace)}
    return render(request, "payments/payment.html", context | {"drawing": draw(trace.path), "seen": trace.version})


def chosen_language(code: str | None, usual: str = "") -> str:
    if code and code in dict(settings.LANGUAGES):
        return code
    return usual or translation.get_language() or settings.LANGUAGE_CODE


@requires(Permission.READ)
def news(request: HttpRequest, pk: int) -> HttpResponse:
    """An open page asks whether anything that it shows has changed."""
    payment = get_object_or_404(Payment.with_merged.select_related("source"), pk=pk)
    if Trace(payment, timezone.now()).version == request.GET.get("seen"):
        return HttpResponse(status=204)
    query = {"reply": chosen_language(request.GET.get("reply")), "updated": 1}
    return render(request, "payments/_news.html", {"url": reverse("payment", args=[pk], query=query)})


@requires(Permission.READ)
@follows_merges
def evidence(request: HttpRequest, payment: Payment) -> HttpResponse:
    context = context_of(payment, masker_for(request, payment))
    digests = body_digests(context["trace"])
    context["sealed"] = [(event, digests[event.pk]) for event in context["trace"].events]
    return render(request, "payments/evidence.html", context)


@requires(Permission.READ)
@require_POST
@follows_merges
def add_note(request: HttpRequest, payment: Payment) -> HttpResponse:
    form = NoteForm(request.POST)
    if is_saved := form.is_valid():
        notes.add(actor(request), payment, form.cleaned_data["text"])
        if not is_htmx(request):
            return redirect(f"{reverse('payment', args=[payment.pk])}#notes")
        form = NoteForm()
    elif not is_htmx(request):
        raise ActionError(str(form.errors["text"][0]))
    context = context_of(payment, masker_for(request, payment)) | {"note_form": form, "posted": True}
    response = render(request, "payments/_notes.html", context)
    return trigger_client_event(response, "draft-saved") if is_saved else response


def body_digests(trace: Trace) -> dict[int, str]:
    bodies = Event.objects.filter(pk__in=[event.pk for event in trace.events])
    rows = bodies.values_list("id", "delivery__body", "delivery__original").iterator(20)
    return {pk: original["sha256"] if original else sha256(body).hexdigest() for pk, body, original in rows}


def context_of(payment: Payment, masker: Masker) -> dict[str, Any]:
    trace = Trace(payment, timezone.now(), masker)
    return {
        "payment": payment,
        "trace": trace,
        "masker": masker,
        "ids": [(ID_NAMES.get(name, name), masker.text(value)) for name, value in trace.ids],
        "dispute": DISPUTES.get(payment.dispute or ""),
        "note_form": NoteForm(),
        "erased_at": min((event.erased_at for event in trace.events if event.erased_at), default=None),
    }
