import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.sources.forms.marks import MarkForm
from ingest.actions import paid_many_times
from ingest.models.sources import Source


@requires(Permission.MANAGE)
def marks(request: HttpRequest, pk: int) -> HttpResponse:
    """`?payment=` fills in that payment's reference, which may be personal and so stays out of the address."""
    source, named = get_object_or_404(Source, pk=pk), request.GET.get("payment", "")
    payment = source.payments.filter(pk=named).first() if re.fullmatch("[0-9]{1,18}", named) else None
    form = MarkForm(source, payment, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_shown_on(form):
            paid_many_times.mark(actor(request), source, *form.reference, form.cleaned_data["reason"], timezone.now())
            messages.success(request, _("These payments are no longer flagged as paid twice."))
            return redirect("source-marks", pk)
    rows = source.paid_many_times.order_by("external_id", "kind")
    context = {"source": source, "payment": payment, "form": form, "marks": rows}
    return render(request, "sources/marks.html", context | {"under_way": any(one.after_id is not None for one in rows)})


@requires(Permission.MANAGE)
@require_POST
def withdraw(request: HttpRequest, pk: int, mark: int) -> HttpResponse:
    if row := get_object_or_404(Source, pk=pk).paid_many_times.filter(pk=mark).first():
        paid_many_times.withdraw(actor(request), row, timezone.now())
    messages.success(request, _("The mark is withdrawn."))
    return redirect("source-marks", pk)
