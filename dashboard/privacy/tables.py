from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_tables2 import Column

from dashboard.common.tables import IdColumn, Table, TextColumn, TimeColumn
from dashboard.privacy.text import STAGES
from ingest.models.erasures import Erasure, Stage


class ErasureTable(Table):
    row_url = "erasure"
    default_sort = "-id"
    minor = ("author",)

    id = IdColumn(_("Erasure"))
    created_at = TimeColumn(_("Requested"))
    stage = Column(_("Status"))
    author = Column(_("Who"))
    reason = TextColumn(_("Reason"))

    def render_stage(self, record: Erasure) -> str:
        word, tone = STAGES[Stage(record.stage)]
        return format_html('<span class="badge {}">{}</span>', tone, word)
