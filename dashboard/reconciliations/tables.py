from datetime import date
from functools import cached_property

import django_tables2 as tables
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from dashboard.common import badges, formats
from dashboard.common import tags as ui
from dashboard.common.tables import BadgeColumn, IdColumn, MoneyColumn, Table, TextColumn, TimeColumn
from dashboard.reconciliations.text import wording
from ingest.actions.reconciliation.explanations import Explanations
from ingest.models.reconciliations import Line, Reconciliation, Stage
from ingest.rules.matching import Outcome

STAGES = {
    Stage.DRAFT: (_("Columns to confirm"), "neutral"),
    Stage.QUEUED: (_("In progress"), "info"),
    Stage.REFUSED: (_("Refused"), "bad"),
    Stage.FINISHED: (_("All matched"), "ok"),
}


class ReconciliationTable(Table):
    row_url = "reconciliation"
    default_sort = "-created_at"

    id = IdColumn(_("Reconciliation"))
    name = TextColumn(_("File"))
    result = tables.Column(_("Result"), empty_values=())
    sources = tables.ManyToManyColumn(verbose_name=_("Sources"))
    first_day = tables.Column(_("Period"), empty_values=())
    author = TextColumn(_("By"))
    created_at = TimeColumn(_("Uploaded"), orderable=True)

    def render_result(self, record: Reconciliation) -> str:
        if count := record.differences:
            label = ngettext("%(count)s difference", "%(count)s differences", count) % {"count": formats.number(count)}
            return badges.badge(record.stage, label, "warn")
        word, tone = STAGES[Stage(record.stage)]
        return badges.badge(record.stage, str(word), tone)

    def render_first_day(self, record: Reconciliation) -> str:
        days = [record.first_day, record.last_day]
        return " – ".join(formats.day(day) if day else "…" for day in days) if any(days) else formats.UNKNOWN


class LineTable(Table):
    row_url = "reconciliation-line"
    default_sort = "id"

    external_id = tables.Column(_("External id"), empty_values=())
    outcome = BadgeColumn(_("Outcome"))
    expected = MoneyColumn(_("Ledger"))
    actual = MoneyColumn(_("Provider"))
    difference = MoneyColumn(_("Difference"))
    day = tables.Column(_("Date"), attrs={"td": {"class": "nowrap"}})
    payment_ids = tables.Column(_("Payments"))
    remarks = tables.Column(_("Remarks"), empty_values=(), attrs={"td": {"class": "remarks"}})

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations(self.data[0].reconciliation)

    def render_external_id(self, record: Line) -> str:
        url = reverse(self.row_url, args=[record.pk])
        if record.external_id:
            return ui.copyable(ui.masked(record.external_id), url)
        return format_html('<a href="{}">{}</a>', url, _("No id"))

    def render_day(self, value: date) -> str:
        return formats.day(value)

    def render_payment_ids(self, record: Line) -> str:
        shown = list(zip(record.payment_ids, record.states, strict=True))[:3]
        links = [(reverse("payment", args=[pk]), badges.word(state)) for pk, state in shown]
        more = ", …" if len(record.payment_ids) > len(shown) else ""
        return format_html("{}{}", format_html_join(", ", '<a href="{}">{}</a>', links), more)

    def render_remarks(self, record: Line) -> str:
        parts = wording.remarks(record)[:2]
        if notes := self.explanations.of(record):
            explained = badges.badge("explained", str(_("Explained")), "info")
            parts.append(format_html("{} {}", explained, ui.masked(notes[-1].text)[:200]))
        elif record.outcome == Outcome.ONLY_IN_LEDGER:
            url = reverse(self.row_url, args=[record.pk])
            parts.append(format_html('<a href="{}">{}</a>', url, _("Look for candidates")))
        return format_html_join(" ", "{}", ([part] for part in parts))
