from datetime import date
from functools import cached_property

import django_tables2 as tables
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from dashboard.common import badges, formats
from dashboard.common import tags as ui
from dashboard.common.tables import BadgeColumn, IdColumn, MoneyColumn, Table, TextColumn, TickColumn, TimeColumn
from dashboard.reconciliations.text import wording
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.reconciliations import Difference, Line, Reconciliation, Stage, Standing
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
    minor = ("id", "author")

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
        if record.stage == Stage.FINISHED and wording.doubts(record):
            return badges.badge(record.stage, str(_("Matched, with warnings")), "warn")
        word, tone = STAGES[Stage(record.stage)]
        return badges.badge(record.stage, str(word), tone)

    def render_first_day(self, record: Reconciliation) -> str:
        days = [record.first_day, record.last_day]
        return " – ".join(formats.day(day) if day else "…" for day in days) if any(days) else formats.UNKNOWN


class LineTable(Table):
    row_url = "reconciliation-line"
    default_sort = "id"
    minor = ("payment_ids",)

    external_id = tables.Column(_("External id"), empty_values=())
    outcome = BadgeColumn(_("Outcome"))
    expected = MoneyColumn(_("Ledger"), orderable=True)
    actual = MoneyColumn(_("Provider"), orderable=True)
    difference = MoneyColumn(_("Difference"))
    day = tables.Column(_("Date"), orderable=True, attrs={"td": {"class": "day"}})
    payment_ids = tables.Column(_("Payments"))
    remarks = tables.Column(_("Remarks"), empty_values=(), attrs={"td": {"class": "remarks"}})

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations(self.data[0].reconciliation.sources.all())

    @cached_property
    def offset(self) -> set[int]:
        found = Difference.objects.filter(line__in=[line.pk for line in self.data], standing=Standing.OFFSET)
        return set(found.values_list("line_id", flat=True))

    def render_external_id(self, record: Line) -> str:
        return link_to(record)

    def render_day(self, value: date) -> str:
        return formats.day(value)

    def render_payment_ids(self, record: Line) -> str:
        shown = list(zip(record.payment_ids, record.states, strict=True))[:3]
        links = [(reverse("payment", args=[pk]), badges.word(state)) for pk, state in shown]
        more = ", …" if len(record.payment_ids) > len(shown) else ""
        return format_html("{}{}", format_html_join(", ", '<a href="{}">{}</a>', links), more)

    def render_remarks(self, record: Line) -> str:
        parts = _remarks(record, self.explanations)
        if record.pk in self.offset:
            parts.insert(0, wording.standing(Standing.OFFSET))
        elif record.outcome == Outcome.ONLY_IN_LEDGER and not self.explanations.of(record):
            url = reverse(self.row_url, args=[record.pk])
            parts.append(format_html('<a href="{}">{}</a>', url, _("Look for candidates")))
        return format_html_join(" ", "{}", ([part] for part in parts))


class DifferenceTable(Table):
    default_sort = "day"
    minor = ("source",)

    tick = TickColumn("difference", "selection")
    external_id = tables.Column(_("External id"), empty_values=())
    outcome = BadgeColumn(_("Outcome"), accessor="line__outcome")
    expected = MoneyColumn(_("Ledger"), "line__currency", accessor="line__expected")
    actual = MoneyColumn(_("Provider"), "line__currency", accessor="line__actual")
    day = tables.Column(_("Age"), orderable=True, attrs={"td": {"class": "day"}})
    owner = TextColumn(_("Owner"))
    source = tables.Column(_("Source"))
    remarks = tables.Column(_("Remarks"), empty_values=(), attrs={"td": {"class": "remarks"}})

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations({difference.source for difference in self.data})

    def render_external_id(self, record: Difference) -> str:
        return link_to(record.line)

    def render_day(self, record: Difference) -> str:
        days = record.age(timezone.now())
        age = ngettext("%(count)s day", "%(count)s days", days) % {"count": formats.number(days)}
        return format_html('{}<br><span class="muted small">{}</span>', age, formats.day(record.day))

    def render_remarks(self, record: Difference) -> str:
        return format_html_join(" ", "{}", ([part] for part in _remarks(record.line, self.explanations)))


def link_to(line: Line) -> str:
    url = reverse("reconciliation-line", args=[line.pk])
    if name := line.external_id or line.end_to_end_id:
        return ui.copyable(ui.masked(name), url)
    return format_html('<a href="{}">{}</a>', url, _("No id"))


def _remarks(line: Line, explanations: Explanations) -> list[str]:
    parts = wording.remarks(line)[:3]
    if notes := explanations.of(line):
        parts.append(format_html("{} {}", wording.standing(Standing.EXPLAINED), ui.masked(notes[-1].text)[:200]))
    return parts
