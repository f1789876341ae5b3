from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _
from django_tables2 import Column

from dashboard.common.badges import badge
from dashboard.common.tables import CopyColumn, IdColumn, Table, TextColumn, TimeColumn
from ingest.models.events import Event
from ingest.rules.origins import Origin


class EventTable(Table):
    row_url = "event"
    default_sort = "-received_at"
    minor = ("provider_status", "source")

    id = IdColumn(_("Event"), orderable=True)
    type = TextColumn(_("Type"))
    status = Column(_("Status"), attrs={"td": {"class": "wraps"}})
    external_id = CopyColumn(_("External id"), orderable=True)
    provider_status = TextColumn(_("Provider status"))
    source = Column(_("Source"))
    payment_id = IdColumn(_("Payment"), url="payment")
    received_at = TimeColumn(_("Received"), orderable=True)

    def render_status(self, value: str, record: Event) -> str:
        shown = [badge(value)]
        if record.type and (record.problem or not record.known):
            shown.append(badge("trouble", str(_("Problem") if record.problem else _("Unknown type")), "warn"))
        if record.origin != Origin.WEBHOOK:
            shown.append(badge(record.origin))
        return format_html_join(" ", "{}", ([one] for one in shown))
