from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.tables import BadgeColumn, CopyColumn, IdColumn, NumberColumn, Table, TextColumn, TimeColumn
from ingest.models.deliveries import Delivery
from ingest.rules.duplicates import Duplicate


class DeliveryTable(Table):
    row_url = "delivery"
    default_sort = "-received_at"
    minor = ("event", "size")

    id = IdColumn(_("Delivery"), orderable=True)
    received_at = TimeColumn(_("Received"), orderable=True)
    source = TextColumn(_("Source"), accessor="source__name")
    verdict = BadgeColumn(_("Verdict"), empty_values=(), attrs={"td": {"class": "badges"}})
    event = IdColumn(_("Event"), accessor="reading__event_id", url="event")
    type = TextColumn(_("Type"), accessor="reading__event__type")
    external_id = CopyColumn(_("External id"), accessor="reading__event__external_id")
    size = NumberColumn(_("Bytes"))

    def render_verdict(self, record: Delivery) -> str:
        reading = getattr(record, "reading", None)
        notes = []
        if record.first_verdict and record.verified:
            notes.append(badges.badge("recovered", gettext("Recovered"), "info"))
        if reading and reading.duplicate == Duplicate.PLAIN:
            notes.append(badges.badge("duplicate", gettext("Duplicate"), "neutral"))
        elif reading and reading.duplicate:
            notes.append(badges.badge("doubtful", gettext("Doubtful duplicate"), "warn"))
        return format_html(" ".join(["{}"] * (len(notes) + 1)), badges.badge(record.verdict or record.origin), *notes)
