from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard import badges
from dashboard.filters.base import FilterSet, SourceFilter
from ingest.models.reconciliations import Line
from ingest.rules.matching import Outcome

DIFFERENCES = "differences"


class ReconciliationFilter(FilterSet):
    time_field = "created_at"

    source = SourceFilter(field_name="sources")


class LineFilter(FilterSet):
    outcome = ChoiceFilter(
        label=_("Outcome"), choices=[(DIFFERENCES, _("Any difference")), *badges.choices(Outcome)], method="by_outcome"
    )
    external_id = CharFilter(label=_("External id"), lookup_expr="icontains")
    currency = CharFilter(label=_("Currency"), widget=forms.HiddenInput)

    def by_outcome(self, lines: QuerySet[Line], name: str, outcome: str) -> QuerySet[Line]:
        return lines.exclude(outcome=Outcome.MATCHED) if outcome == DIFFERENCES else lines.filter(outcome=outcome)
