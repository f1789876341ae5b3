"""A document is only ever posted, so that it stays out of addresses, logs and the browser's history."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common import stale
from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.htmx import is_htmx
from dashboard.common.lists import show_list
from dashboard.common.reasons import ReasonForm
from dashboard.common.submissions import repeatable
from dashboard.privacy import text
from dashboard.privacy.filters import ErasureFilter
from dashboard.privacy.forms import DocumentForm, RequestForm
from dashboard.privacy.tables import ErasureTable
from ingest.actions import audit
from ingest.actions.privacy import access, holds, listing, requests, retention
from ingest.actions.privacy.requests import Preview
from ingest.models.erasures import Erasure, Hold, Stage
from ingest.models.payments import Payment

MOST_SHOWN = 20


@requires(Permission.MANAGE_ALL)
def erasures(request: HttpRequest) -> HttpResponse:
    rows = Erasure.objects.only("created_at", "stage", "author", "reason")
    context = {
        "form": DocumentForm(),
        "holds": Hold.objects.order_by("id"),
        "retain_days": settings.RECIBO_RETAIN_DAYS,
        "retention": lambda: retention.statuses(timezone.now()),
    }
    return show_list(request, "privacy/list.html", ErasureFilter(request.GET, rows), ErasureTable, context)


@requires(Permission.MANAGE_ALL)
@repeatable
def person(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("privacy")
    return _show(request, *_look_up(request), RequestForm())


@requires(Permission.MANAGE_ALL)
def act(request: HttpRequest) -> HttpResponse:
    """Erases, exports or holds the person of the preview, by the button that was pressed."""
    if request.method != "POST":
        return redirect("privacy")
    (search, preview), form, now = _look_up(request), RequestForm(request.POST), timezone.now()
    if preview and form.is_valid():
        with errors_shown_on(form):
            options = form.cleaned_data
            if "erase" in request.POST:
                stale.require_seen(request, _shown(preview))
                return redirect("erasure", requests.start(actor(request), preview, now=now, **options).pk)
            if "hold" in request.POST:
                holds.add(actor(request), search.cleaned_data["document"], options["reason"], now)
                messages.success(request, _("The person is under a legal hold."))
                return redirect("privacy")
            data = access.export(actor(request), preview, options["reason"], now)
            return _download(data, f"person-{timezone.localdate()}.json", "application/json")
    return _show(request, search, preview, form)


@requires(Permission.MANAGE_ALL)
@require_POST
def lift(request: HttpRequest, pk: int) -> HttpResponse:
    holds.remove(actor(request), Hold.objects.filter(pk=pk).first(), request.POST.get("reason", ""))
    messages.success(request, _("The hold is lifted. An erasure that was waiting for it goes on."))
    return redirect("privacy")


@requires(Permission.MANAGE_ALL)
def erasure(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Erasure, pk=pk)
    context = {
        "erasure": found,
        "headline": text.headline(found),
        "tone": text.STAGES[Stage(found.stage)][1],
        "erased": text.erased(found),
        "remarks": text.remarks(found),
        "beyond_reach": text.BEYOND_REACH,
        "form": ReasonForm(),
    }
    if is_htmx(request) and not found.is_running:
        return redirect("erasure", pk)
    return render(request, "privacy/_progress.html" if is_htmx(request) else "privacy/erasure.html", context)


@requires(Permission.MANAGE_ALL)
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    requests.cancel(actor(request), get_object_or_404(Erasure, pk=pk), request.POST.get("reason", ""), timezone.now())
    return redirect("erasure", pk)


@requires(Permission.MANAGE_ALL)
def digest_list(request: HttpRequest) -> HttpResponse:
    lines, lost = listing.lines()
    audit.record(actor(request), "erasure.export", erasures=len(lines), lost=lost)
    return _download("".join(f"{line}\n" for line in lines).encode(), "erasures.jsonl", "application/jsonl")


def _look_up(request: HttpRequest) -> tuple[DocumentForm, Preview | None]:
    search = DocumentForm(request.POST)
    if search.is_valid():
        with errors_shown_on(search):
            return search, requests.preview(search.cleaned_data["document"], quick=True, may_be_unknown=True)
    return search, None


def _shown(preview: Preview) -> object:
    return preview.payments, preview.refusals


def _show(request: HttpRequest, search: DocumentForm, preview: Preview | None, form: RequestForm) -> HttpResponse:
    context: dict[str, object] = {"search": search, "preview": preview, "form": form}
    if preview:
        if not preview.found.is_own:
            del form.fields["own"]
        context |= {
            "counts": text.found(preview),
            "warnings": text.warnings(preview),
            "beyond_reach": text.BEYOND_REACH,
            "payments": Payment.with_merged.filter(id__any=preview.payments[-MOST_SHOWN:]).order_by("-id"),
            "shown": _shown(preview),
        }
    return render(request, "privacy/person.html", context)


def _download(data: bytes, name: str, content_type: str) -> HttpResponse:
    return HttpResponse(data, content_type, headers={"Content-Disposition": content_disposition_header(True, name)})
