from datetime import date
from decimal import Decimal
from typing import Any

import django_tables2 as tables
from django.db.models import QuerySet
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from dashboard.common import badges, formats
from dashboard.common.exports import list_sheet
from dashboard.common.tables import CopyColumn, IdColumn, MoneyColumn, Table
from dashboard.common.writers import Sheet
from dashboard.journal import text
from ingest.models.changes import Change
from ingest.rules.changes import Origin

MONEY = ("amount", "fee", "net", "blocked")


class MovedColumn(MoneyColumn):
    """Most changes move no money, and their zeros would hide the amounts of the others."""

    def render(self, value: Decimal, record: Any) -> str:
        return super().render(value, record) if value else ""


class ChangeTable(Table):
    row_url = "change"
    default_sort = "-day"
    minor = ("id", "source")

    id = IdColumn(pgettext_lazy("of the journal", "Change"), orderable=True)
    day = tables.Column(_("Booked on"), orderable=True)
    type = tables.Column(_("Type"), attrs={"td": {"class": "wraps"}})
    external_id = CopyColumn(_("External id"))
    amount = MovedColumn(_("Amount"))
    fee = MovedColumn(_("Fee"))
    net = MovedColumn(_("Net"))
    source = tables.Column(_("Source"))

    def render_day(self, value: date, record: Change) -> str:
        late = badges.badge("late", str(_("Late news")), "warn") if value > record.happened_on else ""
        return format_html("{} {}", formats.day(value), late)

    def render_type(self, record: Change) -> str:
        notes = [str(text.ORIGINS[record.origin])] if record.origin not in (Origin.WEBHOOK, Origin.MIGRATION) else []
        if record.blocked:
            word = text.FIGURES["blocked" if record.blocked > 0 else "released"]
            notes.append(f"{word}: {formats.money(abs(record.blocked), record.currency)}")
        return format_html('{} <small class="muted">{}</small>', text.type_badge(record.type), ", ".join(notes))


def journal_sheet(changes: QuerySet[Change]) -> Sheet:
    fields = [
        *("id", "key", "day", "happened_on", "at", "recorded_at", "source__name", "account", "type", "origin"),
        *("payment_id", "external_id", "direction", "currency", *MONEY, "corrects"),
    ]
    return list_sheet("Journal", changes, fields, MONEY, type=text.TYPE_WORDS, origin=text.ORIGINS)
