from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_tables2 import Column

from dashboard import formats
from dashboard.explaining.audit import ACTIONS
from dashboard.tables.base import IdColumn, Table, TextColumn, TimeColumn
from ingest.models.audit import AuditEntry
from ingest.rules.masking import mask_text


class AuditTable(Table):
    row_url = "audit-entry"
    default_sort = "-at"

    id = IdColumn(_("Entry"))
    at = TimeColumn(_("When"), orderable=True)
    actor = Column(_("Who"))
    via = Column(_("Through"))
    action = Column(_("Action"))
    subject = Column(_("Subject"))
    reason = TextColumn(_("Reason"))

    def render_action(self, value: str) -> str:
        return str(ACTIONS.get(value, value))

    def render_subject(self, record: AuditEntry) -> str:
        return subject_link(record)


def subject_link(entry: AuditEntry) -> str:
    """A row's page has its model's name, if it has one."""
    name = mask_text(entry.subject) or formats.UNKNOWN
    try:
        url = reverse(entry.subject_type, args=[entry.subject_id])
    except NoReverseMatch:
        return format_html('<span class="clip">{}</span>', name)
    return format_html('<a class="clip" href="{}">{}</a>', url, name)
