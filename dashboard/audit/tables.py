from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_tables2 import Column

from dashboard.audit.text import ACTIONS
from dashboard.common import formats
from dashboard.common.access import may_open
from dashboard.common.tables import IdColumn, Table, TextColumn, TimeColumn
from ingest.models.audit import AuditEntry
from ingest.rules.masking import mask_text

# The URL name of each kind of subject that has a page.
PAGES = {"item": "attention-item"} | {
    name: name
    for name in (
        "delivery",
        "destination",
        "erasure",
        "event",
        "expectation",
        "payment",
        "reconciliation",
        "reprocessing",
        "run",
        "source",
        "user",
    )
}


class AuditTable(Table):
    row_url = "audit-entry"
    default_sort = "-at"
    minor = ("via",)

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
        return subject_link(record, self.context.request)


def subject_link(entry: AuditEntry, request: HttpRequest) -> str:
    """A link only if the reader's role may open it."""
    name = mask_text(entry.subject) or formats.UNKNOWN
    if entry.subject_type in PAGES and entry.subject_id.isdecimal():
        url = reverse(PAGES[entry.subject_type], args=[entry.subject_id])
        if may_open(request, url):
            return format_html('<a class="clip" href="{}">{}</a>', url, name)
    return format_html('<span class="clip">{}</span>', name)
