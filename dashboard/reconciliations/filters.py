from datetime import time

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter, ModelChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from dashboard.journal.filters import BookedDayFilter
from dashboard.reconciliations.text import wording
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.people import Role, User, sharing_a_source
from ingest.models.reconciliations import Difference, Line, Standing
from ingest.rules.matching import Outcome

DIFFERENCES, UNEXPLAINED = "differences", "unexplained"
_RECONCILERS = User.objects.filter(role__in=[Role.FINANCE, Role.ADMIN], is_active=True)
OWNERS = _RECONCILERS.filter(sharing_a_source()).order_by("username")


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
            offset = Difference.objects.filter(standing=Standing.OFFSET).values("line_id")
            return differences.exclude(pk__in=_explained(differences)).exclude(pk__in=offset)
        return differences if outcome == DIFFERENCES else lines.filter(outcome=outcome)


class DifferenceFilter(FilterSet):
    source = SourceFilter()
    standing = ChoiceFilter(
        label=_("Status"),
        choices=[(code, word) for code, (word, _tone) in wording.STANDINGS.items() if code != Standing.OPEN],
        empty_label=wording.STANDINGS[Standing.OPEN][0],
    )
    outcome = ChoiceFilter(
        "line__outcome", label=_("Outcome"), choices=badges.choices(one for one in Outcome if one != Outcome.MATCHED)
    )
    owner = ModelChoiceFilter(queryset=OWNERS, to_field_name="username", label=_("Owner"), null_label=_("Nobody"))
    external_id = CharFilter("line__external_id", label=_("External id"), lookup_expr="icontains")
    until = BookedDayFilter(time.max, label=_("To"), lookup_expr="lte")
    found_in = IdFilter(label=_("First found in"))

    def filter_queryset(self, queryset: QuerySet[Difference]) -> QuerySet[Difference]:
        standing = self.form.cleaned_data.get("standing") or Standing.OPEN
        return super().filter_queryset(queryset.filter(standing=standing))


def _explained(lines: QuerySet[Line]) -> list[int]:
    """Only lines that share an id, a payment or a place with a noted one are read."""
    if not (first := lines.first()):
        return []
    explanations = Explanations(first.reconciliation.sources.all())
    noted = [notes[0].line for notes in explanations.notes.values()]
    alike = lines.filter(
        Q(external_id__in=[line.external_id for line in noted])
        | Q(payment_ids__0__in=[line.payment_ids[0] for line in noted if line.payment_ids])
        | Q(line__in=[line.line for line in noted])
    )
    return [line.pk for line in alike if explanations.of(line)]
