import django_tables2 as tables
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.tables import CopyColumn, IdColumn, NumberColumn, Table, TextColumn, TickColumn, TimeColumn
from ingest.models.runs import Run, RunStatus


def status_badge(run: Run) -> str:
    if run.handled_at:
        return badges.badge("handled", gettext("Handled another way"))
    if run.status == RunStatus.PENDING and run.held and run.due_at and run.due_at > timezone.now():
        return badges.badge(run.status, gettext("Behind a retry"))
    return badges.badge(run.status)


class RunTable(Table):
    row_url = "run"
    default_sort = "-created_at"
    minor = ("attempts",)

    id = IdColumn(_("Run"))
    status = tables.Column(_("Status"))
    handler = tables.Column(_("Handler and error"))
    type = TextColumn(_("Type"), accessor="subject__type", attrs={"td": {"class": "run-type"}})
    external_id = CopyColumn(_("External id"), accessor="subject__external_id")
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
