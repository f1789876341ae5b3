import django_tables2 as tables
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from dashboard.common import badges, formats
from dashboard.common.tables import Table, TextColumn, TimeColumn
from ingest.models.closings import Closing


class ClosingTable(Table):
    row_url = "closing"

    through = tables.Column(_("Period"))
    source = TextColumn(_("Source"))
    reopened_at = tables.Column(_("Status"), empty_values=())
    author = TextColumn(_("Closed by"))
    closed_at = TimeColumn(_("When"))

    def render_through(self, record: Closing) -> str:
        days = formats.day(record.first_day), formats.day(record.through)
        return format_html('<a href="{}">{} – {}</a>', reverse("closing", args=[record.pk]), *days)

    def render_reopened_at(self, record: Closing) -> str:
        if record.reopened_at:
            return badges.badge("reopened", str(_("Reopened")), "warn")
        return badges.badge("closed", pgettext("day", "Closed"), "ok")
