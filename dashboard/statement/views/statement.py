from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.links import naming, rows_url
from dashboard.statement.filters import StatementForm, checked_selection
from dashboard.statement.sheets import statement_sheet
from dashboard.statement.text import unknown_warning
from ingest.actions import audit
from ingest.actions.statement import StatementLine, statement, totals_of, unknown_payments
from ingest.models.closings import ContractFee
from ingest.models.payments import Payment

MOST_UNKNOWN = 10


@requires(Permission.RECONCILE)
def show(request: HttpRequest) -> HttpResponse:
    form = StatementForm(request.GET)
    if not form.is_valid():
        return render(request, "statement/statement.html", {"form": form})
    sources, first, last = form.selection
    lines, unknown = statement(sources, first, last), unknown_payments(sources, first, last)
    context = {
        "form": form,
        "currencies": _by_currency(lines, form.cleaned_data["source"], first, last),
        "warning": unknown_warning(len(unknown)),
        "unknown": Payment.with_merged.filter(pk__in=unknown[:MOST_UNKNOWN]).order_by("pk"),
        "more_unknown": len(unknown) > MOST_UNKNOWN,
        "has_contract": ContractFee.objects.filter(source__in=sources).exists(),
        "query": urlencode({name: value for name, value in form.data.items() if value}),
    }
    return render(request, "statement/statement.html", context)


def _by_currency(lines: Sequence[StatementLine], source: Any, first: date, last: date) -> list[dict[str, Any]]:
    """Each row has the address of its changes in the journal, to which a figure adds its name."""
    accounts = Counter((line.day, line.source, line.currency) for line in lines)

    def url(line: StatementLine) -> str:
        filters = {"source": line.source, "since": line.day, "until": line.day, "currency": line.currency}
        has_others = accounts[line.day, line.source, line.currency] > 1
        return rows_url("journal", **filters, **(naming("account", line.account) if has_others else {}))

    late = totals_of(lines, late=True)
    return [
        {
            "currency": currency,
            "sums": sums,
            "late": late.get(currency),
            "url": rows_url("journal", source=source, since=first, until=last, currency=currency),
            "rows": (rows := [(line, url(line)) for line in lines if line.currency == currency]),
            "disputed": [(line, link) for line, link in rows if line.sums.blocked or line.sums.released],
        }
        for currency, sums in totals_of(lines).items()
    ]


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    sources, first, last = checked_selection(request.GET)
    sheet = statement_sheet(sources, first, last, with_late=bool(request.GET.get("readable")))
    details = {"since": first, "until": last, "sources": list(map(str, sources))}
    return File(
        f"statement-{first}-{last}", [sheet], lambda: audit.record(actor(request), "statement.export", **details)
    )
