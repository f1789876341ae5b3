from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_tables2 import Column

from dashboard.common.tables import BadgeColumn, CopyColumn, IdColumn, MoneyColumn, Table, TimeColumn
from dashboard.expectations import text
from ingest.models.expectations import Expectation


class ExpectationTable(Table):
    row_url = "expectation"
    minor = ("direction", "source", "payment_id")

    id = IdColumn(_("Expectation"), orderable=True)
    external_id = CopyColumn(_("External id"))
    status = Column(_("Status"), accessor="stored_status")
    direction = BadgeColumn(_("Direction"))
    amount = MoneyColumn(_("Amount"))
    source = Column(_("Source"))
    payment_id = IdColumn(_("Payment"), url="payment")
    due_at = TimeColumn(_("Due by"), orderable=True)

    def render_status(self, record: Expectation) -> str:
        return text.status_badge(record.status_at(timezone.now()))
