from django.utils.translation import gettext_lazy as _
from django_tables2 import A, Column, TemplateColumn

from dashboard.tables.base import Table, TextColumn


class DestinationTable(Table):
    row_url = "destination"
    default_sort = "id"

    name = Column(_("Name"), linkify=("destination", [A("pk")]))
    status = TemplateColumn(template_name="destinations/_status.html", verbose_name=_("Status"), accessor="handler")
    origin = Column(_("Address"))
    patterns = TextColumn(_("Event types"), accessor="handler__patterns")
    rate = TemplateColumn(template_name="destinations/_rate.html", verbose_name=_("Rate limit"), accessor="handler")

    def render_patterns(self, value: list[str]) -> str:
        return ", ".join(value)
