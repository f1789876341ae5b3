import django_tables2 as tables
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.tables import CopyColumn, IdColumn, NumberColumn, Table, TextColumn, TickColumn, TimeColumn
from ingest.models.runs import Run


def status_badge(run: Run) -> str:
    return badges.badge("handled", gettext("Handled elsewhere")) if run.handled_at else badges.badge(run.status)


class RunTable(Table):
    row_url = "run"
    default_sort = "-created_at"

    id = IdColumn(_("Run"))
    status = tables.Column(_("Status"))
    handler = tables.Column(_("Handler and error"))
    type = TextColumn(_("Event"), accessor="event__type")
    external_id = CopyColumn(_("External id"), accessor="event__external_id")
    attempts = NumberColumn(_("Attempts"))
    created_at = TimeColumn(_("Created"), orderable=True)

    def render_status(self, record: Run) -> str:
        return status_badge(record)

    def render_handler(self, record: Run) -> str:
        error = format_html('<div class="run-error small text-bad">{}</div>', TextColumn().render(record.error))
        return format_html("{}{}", record.handler.name, error if record.error else "")


class TickedRunTable(RunTable):
    tick = TickColumn(name="run", form="selection")

    class Meta:
        sequence = ("tick", "...")
