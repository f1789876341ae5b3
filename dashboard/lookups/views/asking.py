from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import checked
from dashboard.common.htmx import is_htmx, previous_page
from dashboard.lookups.forms import AskForm
from ingest.actions.lookups import asking
from ingest.models.lookups import Lookup
from ingest.models.payments import Payment
from ingest.models.sources import Source


@requires(Permission.READ)
@require_POST
def ask(request: HttpRequest, pk: int) -> HttpResponse:
    source, known = get_object_or_404(Source, pk=pk), checked(AskForm(request.POST))
    if payment_id := known.pop("payment"):
        payment = get_object_or_404(Payment.with_merged, pk=payment_id, source=source)
        lookup = asking.ask(actor(request), source, timezone.now(), payment.merged_into or payment)
    else:
        lookup = asking.ask(actor(request), source, timezone.now(), **known)
    if is_htmx(request):
        return render(request, "lookups/_progress.html", {"lookup": lookup})
    return redirect(previous_page(request))


@requires(Permission.READ)
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "lookups/_progress.html", {"lookup": get_object_or_404(Lookup, pk=pk)})
