from dataclasses import astuple, fields

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import download
from dashboard.common.form_errors import checked
from dashboard.common.writers import Sheet
from dashboard.statement.forms import StatementForm
from ingest.actions import audit
from ingest.actions.statement import Sums, count_unknown, statement, totals_of


@requires(Permission.RECONCILE)
def show(request: HttpRequest) -> HttpResponse:
    form = StatementForm(request.GET)
    if not form.is_valid():
        return render(request, "statement/statement.html", {"form": form})
    lines = statement(*form.selection)
    context = {
        "form": form,
        "lines": lines,
        "totals": totals_of(lines),
        "unknown": count_unknown(*form.selection),
        "query": urlencode({name: value for name, value in form.data.items() if value}),
    }
    return render(request, "statement/statement.html", context)


@requires(Permission.EXPORT)
def export(request: HttpRequest) -> StreamingHttpResponse:
    form = StatementForm(request.GET)
    checked(form)
    sources, first, last = form.selection
    columns = ["day", "source", "account", "currency", *(field.name for field in fields(Sums))]
    rows = [(*line[:-1], *line[-1]) for line in map(astuple, statement(sources, first, last))]
    response = download(request, f"statement-{first}-{last}", Sheet("Statement", columns, rows))
    audit.record(actor(request), "statement.export", since=first, until=last, sources=list(map(str, sources)))
    return response
