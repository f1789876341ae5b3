import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from dashboard.common.tables import IdColumn, NumberColumn, Table, TextColumn, TimeColumn
from dashboard.reprocessings.text import stage_badge
from ingest.models.reprocessings import Reprocessing


class ReprocessingTable(Table):
    row_url = "reprocessing"
    minor = ("author",)

    id = IdColumn(_("Reprocessing"), orderable=True)
    stage = tables.Column(_("Status"))
    reason = TextColumn(_("Reason"))
    total = NumberColumn(_("Runs"))
    succeeded = NumberColumn(_("Succeeded"))
    failed = NumberColumn(_("Failed again"))
    author = TextColumn(_("Started by"))
    started_at = TimeColumn(_("Started"))

    def render_stage(self, record: Reprocessing) -> str:
        return stage_badge(record)
