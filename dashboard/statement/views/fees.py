from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.writers import Sheet
from dashboard.statement.filters import checked_selection
from dashboard.statement.forms import FeeForm
from ingest.actions import audit, fees
from ingest.actions.figures import SETTLING
from ingest.models.changes import Change
from ingest.models.closings import ContractFee

MOST_SHOWN = 50
EXPORTED = ["day", "source", "payment_id", "external_id", "kind", "currency", "amount", "charged", "agreed", "excess"]


@requires(Permission.RECONCILE)
def contract(request: HttpRequest) -> HttpResponse:
    form = FeeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_shown_on(form):
            given = form.cleaned_data
            fees.add_fee(actor(request), given["source"], given["kind"], given["since"], form.terms)
            messages.success(request, _("The fee is saved."))
            return redirect("contract-fees")
    rows = ContractFee.objects.select_related("source").order_by("source__name", "kind", "-since")
    return render(request, "statement/fees.html", {"form": form, "fees": rows})


@requires(Permission.RECONCILE)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    fees.remove_fee(actor(request), pk)
    messages.success(request, _("The fee is removed."))
    return redirect("contract-fees")


@requires(Permission.RECONCILE)
def deviations(request: HttpRequest) -> HttpResponse:
    """A part of the statement that loads later, since it looks at every settlement."""
    found = fees.deviations(*checked_selection(request.GET))
    context = {
        "totals": fees.totals_of(found),
        "deviations": sorted(found, key=lambda one: abs(one.excess), reverse=True)[:MOST_SHOWN],
        "has_more": len(found) > MOST_SHOWN,
        "query": request.GET.urlencode(),
    }
    return render(request, "statement/_deviations.html", context)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    sources, first, last = checked_selection(request.GET)
    found = cache(partial(fees.deviations, sources, first, last))

    def rows() -> Iterator[list[Any]]:
        for one in found():
            yield [str(one.payment_id) if name == "payment_id" else getattr(one, name) for name in EXPORTED]

    def footer(label: str) -> Iterator[dict[str, Any]]:
        for currency, own in fees.totals_of(found()).items():
            yield {"day": label, "currency": currency, "excess": own.excess}

    sheet = Sheet("Fees", EXPORTED, rows(), {"payment_id"}, footer=footer(_("Total")))
    record = partial(audit.record, actor(request), "fee.export", since=first, until=last, sources=[*map(str, sources)])
    compared = Change.objects.filter(SETTLING, source__in=sources, day__range=(first, last))
    return File(f"fees-{first}-{last}", [sheet], record, compared)
