"""A dispute's file. Proof is only ever sent as a download, so that a browser never runs it as our page."""

import re
from io import BytesIO
from zipfile import ZipFile

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import checked
from dashboard.common.masking import Masker, masker_for
from dashboard.payments.forms import AssignmentForm, RemovalForm
from dashboard.payments.views.pages import body_digests, context_of, follows_merges
from ingest.actions import audit, disputes
from ingest.actions.errors import ActionError
from ingest.models.disputes import Proof
from ingest.models.payments import Payment

LONGEST_NAME = 80


@requires(Permission.READ)
@follows_merges
def file(request: HttpRequest, payment: Payment) -> HttpResponse:
    context = context_of(payment, masker_for(request, payment))
    current = context["trace"].assignment
    form = AssignmentForm(initial={"assignee": current and current.assignee, "seen": current.pk if current else 0})
    context |= {"form": form, "proofs": disputes.proofs_of(payment), "limits": disputes.LIMITS}
    return render(request, "payments/dispute/file.html", context)


@requires(Permission.READ)
@require_POST
@follows_merges
def assign(request: HttpRequest, payment: Payment) -> HttpResponse:
    given = checked(AssignmentForm(request.POST))
    disputes.assign(actor(request), payment, given["assignee"], given["seen"])
    return redirect("dispute", payment.pk)


@requires(Permission.READ)
@require_POST
@follows_merges
def attach(request: HttpRequest, payment: Payment) -> HttpResponse:
    """If one file is refused, the others are still attached."""
    if not (uploads := request.FILES.getlist("proof")):
        raise ActionError(_("Choose a file to attach."))
    masker = masker_for(request, payment)
    for upload in uploads:
        try:
            disputes.attach(actor(request), payment, upload.name or "", upload)
        except ActionError as refusal:
            words = {"name": masker.text(upload.name or ""), "cause": refusal}
            messages.error(request, _("“%(name)s” was not attached. %(cause)s") % words)
    return redirect("dispute", payment.pk)


@requires(Permission.READ)
@require_POST
@follows_merges
def remove(request: HttpRequest, payment: Payment) -> HttpResponse:
    disputes.remove(actor(request), payment, checked(RemovalForm(request.POST))["proof"])
    return redirect("dispute", payment.pk)


@requires(Permission.READ)
@require_safe
def proof(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Proof.objects.select_related("payment"), pk=pk)
    audit.record(actor(request), "dispute.download", found.payment, sha256=found.sha256)
    name = _file_name(found, masker_for(request, found.payment))
    return _download(name, bytes(found.content), "application/octet-stream")


@requires(Permission.READ)
@require_safe
@follows_merges
def archive(request: HttpRequest, payment: Payment) -> HttpResponse:
    """The zip goes to the provider, so it leaves out our notes."""
    context = context_of(payment, masker := masker_for(request, payment))
    buffer, listed = BytesIO(), []
    with ZipFile(buffer, "w") as zipped:
        for number, one in enumerate(disputes.proofs_of(payment).defer(None).iterator(1), 1):
            name = f"{number:02}-{_file_name(one, masker)}"
            zipped.writestr(name, bytes(one.content))
            listed.append((name, one.sha256, one.created_at))
        context |= {"proofs": listed, "digests": body_digests(context["trace"])}
        zipped.writestr("00-dispute.html", render_to_string("payments/dispute/summary.html", context, request))
    audit.record(actor(request), "dispute.export", payment, files=len(listed))
    return _download(f"dispute-{payment.pk}.zip", buffer.getvalue(), "application/zip")


def _file_name(proof: Proof, masker: Masker) -> str:
    """A name that every system accepts, with the extension of the file's real type."""
    stem = re.sub(r"[^\w .()-]+", "_", masker.text(proof.name))[:LONGEST_NAME].strip(" .")
    return f"{stem or 'proof'}.{proof.extension}"


def _download(name: str, content: bytes, content_type: str) -> HttpResponse:
    return HttpResponse(content, content_type, headers={"Content-Disposition": content_disposition_header(True, name)})
