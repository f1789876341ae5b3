from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, SourceFilter
from ingest.actions.reconciliation.explanations import Explanations
from ingest.models.reconciliations import Line
from ingest.rules.matching import Outcome

DIFFERENCES, UNEXPLAINED = "differences", "unexplained"


class ReconciliationFilter(FilterSet):
    time_field = "created_at"

    source = SourceFilter(field_name="sources")


class LineFilter(FilterSet):
    outcome = ChoiceFilter(
        label=_("Outcome"),
        choices=[(DIFFERENCES, _("Any difference")), (UNEXPLAINED, _("Not yet explained")), *badges.choices(Outcome)],
        method="by_outcome",
    )
    external_id = CharFilter(label=_("External id"), lookup_expr="icontains")
    currency = CharFilter(label=_("Currency"), widget=forms.HiddenInput)

    def by_outcome(self, lines: QuerySet[Line], name: str, outcome: str) -> QuerySet[Line]:
        differences = lines.exclude(outcome=Outcome.MATCHED)
        if outcome == UNEXPLAINED:
            return differences.exclude(pk__in=_explained(differences))
        return differences if outcome == DIFFERENCES else lines.filter(outcome=outcome)


def _explained(lines: QuerySet[Line]) -> list[int]:
    """Only lines that share an id, a payment or a place with a noted one are read."""
    if not (first := lines.first()):
        return []
    explanations = Explanations(first.reconciliation)
    noted = [notes[0].line for notes in explanations.notes.values()]
    alike = lines.filter(
        Q(external_id__in=[line.external_id for line in noted])
        | Q(payment_ids__0__in=[line.payment_ids[0] for line in noted if line.payment_ids])
        | Q(line__in=[line.line for line in noted])
    )
    return [line.pk for line in alike if explanations.of(line)]
