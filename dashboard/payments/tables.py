from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.tables import BadgeColumn, CopyColumn, IdColumn, MoneyColumn, Table, TextColumn, TimeColumn
from dashboard.payments.text.wording import DISPUTES
from ingest.models.payments import Payment


class PaymentTable(Table):
    row_url = "payment"
    default_sort = "-started_at"
    minor = ("kind", "source")

    id = IdColumn(_("Payment"), orderable=True)
    external_id = CopyColumn(_("External id"))
    state = BadgeColumn(_("State"), attrs={"td": {"class": "wraps"}})
    amount = MoneyColumn(_("Amount"), orderable=True)
    kind = TextColumn(_("Kind"), attrs={"td": {"class": "wraps"}})
    counterparty = TextColumn(_("Counterparty"), attrs={"td": {"class": "short"}})
    source = TextColumn(_("Source"))
    started_at = TimeColumn(_("Started"), orderable=True)

    def render_state(self, record: Payment) -> str:
        shown = [*map(badges.badge, [record.state, *record.flags])]
        if record.dispute:
            shown.append(badges.badge(record.dispute, DISPUTES[record.dispute]))
        return format_html_join(" ", "{}", zip(shown))

    def render_kind(self, record: Payment) -> str:
        if record.kind in ("payout", "collection"):
            return badges.word(record.kind)
        return f"{badges.word(record.kind)} · {badges.word(record.direction)}"
