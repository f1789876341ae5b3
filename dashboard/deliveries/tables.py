from django.db.models import Case, Count, Prefetch, When, Window
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges, formats
from dashboard.common.tables import BadgeColumn, CopyColumn, IdColumn, NumberColumn, Table, TextColumn, TimeColumn
from ingest.models.deliveries import Delivery
from ingest.models.events import DOUBTFUL, AnyReading, Event
from ingest.rules.duplicates import Duplicate


def leading_reading() -> Prefetch:
    """What stands for a delivery of several events: a doubtful one, else a new one, else the first."""
    rank = Case(When(DOUBTFUL, then=0), When(duplicate=None, then=1), default=2)
    readings = AnyReading.objects.annotate(among=Window(Count("*"), "delivery")).order_by(rank, "position")
    events = Prefetch("event", Event.objects.defer("part", "stored_facts"))
    return Prefetch("readings", readings.prefetch_related(events)[:1], to_attr="leading")


class DeliveryTable(Table):
    row_url = "delivery"
    default_sort = "-received_at"
    minor = ("event", "size")

    id = IdColumn(_("Delivery"), orderable=True)
    received_at = TimeColumn(_("Received"), orderable=True)
    source = TextColumn(_("Source"), accessor="source__name")
    verdict = BadgeColumn(_("Verdict"), empty_values=(), attrs={"td": {"class": "wraps"}})
    event = IdColumn(_("Event"), accessor="leading__0__event_id", url="event")
    type = TextColumn(_("Type"), accessor="leading__0__event__type")
    external_id = CopyColumn(_("External id"), accessor="leading__0__event__external_id")
    size = NumberColumn(_("Bytes"))

    def render_verdict(self, record: Delivery) -> str:
        reading = next(iter(vars(record)["leading"]), None)
        notes = []
        if record.first_verdict and record.verified:
            notes.append(badges.badge("recovered", gettext("Recovered"), "info"))
        if reading and reading.duplicate == Duplicate.PLAIN:
            notes.append(badges.badge("duplicate", gettext("Duplicate"), "neutral"))
        elif reading and reading.duplicate:
            notes.append(badges.badge("doubtful", gettext("Doubtful duplicate"), "warn"))
        if reading and reading.among > 1:
            text = ngettext("%(count)s event", "%(count)s events", reading.among) % {
                "count": formats.number(reading.among)
            }
            notes.append(badges.badge("several", text, "neutral"))
        if hasattr(record, "set_aside"):
            notes.append(badges.badge("set_aside", gettext("Not read"), "bad"))
        return format_html(" ".join(["{}"] * (len(notes) + 1)), badges.badge(record.verdict or record.origin), *notes)
