from datetime import date
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common import stale
from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.links import rows_url
from dashboard.common.lists import show_list
from dashboard.common.reasons import ReasonForm
from dashboard.statement import text
from dashboard.statement.filters import ClosingFilter
from dashboard.statement.forms import ClosingForm
from dashboard.statement.pack import booked, pack
from dashboard.statement.tables import ClosingTable
from ingest.actions import audit, closing
from ingest.actions.closing import LooseEnd, Review
from ingest.actions.errors import ActionError
from ingest.actions.statement import statement, totals_of
from ingest.models.closings import Closing
from ingest.models.sources import Source


@requires(Permission.RECONCILE)
def closings(request: HttpRequest) -> HttpResponse:
    filters = ClosingFilter(request.GET, Closing.objects.select_related("source").defer("unknown_payments"))
    context = {"sources": lambda: closing.next_month_ends(timezone.now())}
    return show_list(request, "statement/closings.html", filters, ClosingTable, context)


@requires(Permission.RECONCILE)
def close(request: HttpRequest) -> HttpResponse:
    """Shows what is still open, and closes only if that is what its user saw."""
    period, now, review = ClosingForm(request.GET), timezone.now(), None
    form = ReasonForm(request.POST if request.method == "POST" else None)
    if period.is_valid():
        with errors_shown_on(period):
            review = closing.review(period.cleaned_data["source"], period.cleaned_data["through"], now)
    if not review:
        return render(request, "statement/close.html", {"period": period})
    context = _summary(review.source, review.first_day, review.through)
    shown = (review.first_day, review.loose_ends, context["totals"])
    if form.is_valid():
        with errors_shown_on(form):
            stale.require_seen(request, shown)
            done = closing.close(actor(request), review, form.cleaned_data["reason"], now)
            messages.success(request, _("These days are closed."))
            return redirect("closing", done.pk)
    context |= {"review": review, "form": form, "shown": shown, "loose_ends": _linked(review)}
    return render(request, "statement/close.html", context)


def _summary(source: Source, first: date, last: date) -> dict[str, Any]:
    days = {"source": source.name, "since": first, "until": last}
    return {
        "totals": totals_of(statement([source], first, last)),
        "journal_url": rows_url("journal", **days),
        "statement_url": rows_url("statement", **days),
    }


def _linked(review: Review) -> list[tuple[str, str]]:
    source = review.source
    places: dict[str, str] = {
        LooseEnd.UNRECONCILED: reverse("reconciliation-new"),
        LooseEnd.DIFFERENCES: rows_url("differences", source=source.name, until=review.through),
        LooseEnd.DISAGREEING_FILES: reverse("reconciliations"),
        LooseEnd.UNKNOWN_NET: rows_url("statement", source=source.name, since=review.first_day, until=review.through),
        LooseEnd.UNREAD: reverse("handlers"),
        LooseEnd.UNREADABLE: rows_url(
            "events",
            source=source.name,
            trouble="problem",
            since=source.closed_through and review.first_day,
            until=review.through,
            zone=source.time_zone,
        ),
    }
    elsewhere = reverse("source", args=[source.pk])
    return [(sentence, places.get(kind, elsewhere)) for kind, sentence in text.loose_ends(review.loose_ends).items()]


@requires(Permission.RECONCILE)
def show(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Closing.objects.select_related("source"), pk=pk)
    context = {
        "closing": found,
        "loose_ends": text.loose_ends(found.loose_ends).values(),
        "reconciliations": closing.reconciliations_of(found.source, found.first_day, found.through),
        "form": ReasonForm(),
    }
    return render(request, "statement/closing.html", context | _summary(found.source, found.first_day, found.through))


@requires(Permission.MANAGE)
@require_POST
def reopen(request: HttpRequest, pk: int) -> HttpResponse:
    closing.reopen(actor(request), get_object_or_404(Closing, pk=pk), request.POST.get("reason", ""), timezone.now())
    messages.success(request, _("These days are open again."))
    return redirect("closing", pk)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest, pk: int) -> File:
    found = get_object_or_404(Closing.objects.select_related("source"), pk=pk)
    if found.reopened_at:
        raise ActionError(_("These days were reopened, so this closing has no pack."))
    record = partial(audit.record, actor(request), "closing.export", found)
    return File(f"closing-{found.source}-{found.through}", pack(found), record, booked(found), is_workbook=True)
