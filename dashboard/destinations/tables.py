from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_tables2 import A, Column, TemplateColumn

from dashboard.common.tables import NumberColumn, Table


class DestinationTable(Table):
    row_url = "destination"
    default_sort = "id"
    minor = ("origin", "rate")

    name = Column(_("Name"), linkify=("destination", [A("pk")]))
    status = TemplateColumn(template_name="destinations/_status.html", verbose_name=_("Status"), accessor="pk")
    origin = Column(_("Address"))
    patterns = TemplateColumn(
        '{% include "runs/_takes.html" with handler=value %}', verbose_name=_("It receives"), accessor="handler"
    )
    rate = TemplateColumn(template_name="destinations/_rate.html", verbose_name=_("Rate limit"), accessor="handler")
    pending = NumberColumn(_("Pending"))
    retrying = NumberColumn(_("Retrying"))
    failed = NumberColumn(pgettext_lazy("number of runs", "Failed"))
