"""A payment of which nothing came, recorded from the expectation or the ledger row that shows it to be missing."""

from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.payments.forms import EntryForm
from dashboard.payments.tables import PaymentTable
from ingest.actions import by_hand
from ingest.actions.errors import ActionError
from ingest.models.expectations import Expectation
from ingest.models.reconciliations import Line
from ingest.models.sources import Source
from ingest.rules.by_hand import Entered
from ingest.rules.expectations import Status
from ingest.rules.facts import PAID
from ingest.rules.matching import Outcome
from ingest.rules.money import ZERO


@requires(Permission.RECORD)
def from_expectation(request: HttpRequest, pk: int) -> HttpResponse:
    expected, back = get_object_or_404(Expectation, pk=pk), reverse("expectation", args=[pk])
    if expected.status_at(timezone.now()) != Status.OVERDUE:
        messages.error(request, _("Nothing was recorded, because this expectation is not overdue."))
        return redirect(back)
    known = {"direction": expected.direction, "amount": expected.amount, "earliest": expected.not_before}
    return _record(request, [expected.source], expected.external_id, expected.currency, known, back)


@requires(Permission.RECONCILE)
def from_line(request: HttpRequest, pk: int) -> HttpResponse:
    line = get_object_or_404(Line, pk=pk, outcome=Outcome.ONLY_IN_LEDGER)
    if not (external_id := line.external_id or line.end_to_end_id):
        raise ActionError(_("This row has no id, so a late webhook could not be told from a second payment."))
    sources = list(line.reconciliation.sources.order_by("name"))
    at = line.day and min(datetime.combine(line.day, time(12), ZoneInfo(sources[0].time_zone)), timezone.now())
    known = {"amount": line.expected and abs(line.expected), "at": at}
    currency = line.currency or sources[0].rules.currency
    return _record(request, sources, external_id, currency, known, reverse("reconciliation-line", args=[pk]))


def _record(
    request: HttpRequest, sources: list[Source], external_id: str, currency: str, known: dict[str, Any], back: str
) -> HttpResponse:
    if not (allowed := [source for source in sources if by_hand.is_allowed(source)]):
        raise ActionError(_("This source has an API. Ask the provider instead."))
    form = EntryForm(request.POST or None, allowed, known)
    if form.is_valid():
        given = form.cleaned_data
        entered = Entered(external_id, given["direction"], given["amount"], currency, given["at"])
        seen = [int(pk) for pk in request.POST.getlist("paid") if pk.isdecimal() and len(pk) < 20]
        with errors_shown_on(form):
            payment = by_hand.record(
                actor(request), given["source"], entered, given["fee"] or ZERO, given["evidence"], seen, timezone.now()
            )
            messages.success(request, _("The payment is recorded."))
            return redirect("payment", payment.pk)
    others = by_hand.namesakes(external_id, sources)
    context = {
        "form": form,
        "external_id": external_id,
        "currency": currency,
        "back": back,
        "paid": [one.pk for one in others if one.state in PAID],
        "table": others and PaymentTable(others[-20:]),
    }
    return render(request, "payments/by_hand.html", context)
