"""Filters of the payments list by when money moved, and those that give the rows behind the overview's figures."""

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import MD5
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, MomentFilter
from dashboard.journal.filters import happened_between
from ingest.actions.figures import FIGURES, payments_moved_by
from ingest.models.changes import Change
from ingest.models.payments import Payment, in_band
from ingest.rules.movements import MovementKind

Payments = QuerySet[Payment]
MOVEMENTS = {kind.value: Q(movement=kind) for kind in MovementKind} | {
    "back": FIGURES["came_back"].where,
    "fee": FIGURES["fees"].where,
    "any": FIGURES["net"].where,
}
SPANS = ["0s-5s", "5s-30s", "30s-5min", "5min-1h", "1h-1d", "over-1d"]  # The bands from 1 on, as a URL names them.


class FigureFilter(FilterSet):
    moved_after = MomentFilter(label=_("Money moved since"), method="moved", widget=forms.HiddenInput)
    moved_before = MomentFilter(label=_("Money moved before"), method="moved", widget=forms.HiddenInput)
    movement = ChoiceFilter(
        label=_("Movement"), choices=badges.choices(MOVEMENTS), method="moved", widget=forms.HiddenInput
    )
    settled_in = ChoiceFilter(
        label=_("Time to settle"), choices=badges.choices(SPANS), method="in_span", widget=forms.HiddenInput
    )
    reason_key = CharFilter(label=_("Reason"), method="by_reason_key", widget=forms.HiddenInput)

    def moved(self, payments: Payments, name: str, value: object) -> Payments:
        """The three filters describe one movement, so they are applied together, at the first that is given."""
        given = {
            key: one for key in ("moved_after", "moved_before", "movement") if (one := self.form.cleaned_data[key])
        }
        if name != next(iter(given)):
            return payments
        changes = Change.objects.filter(MOVEMENTS.get(given.get("movement", ""), ~Q(movement=None)))
        changes = changes.filter(happened_between(given.get("moved_after"), given.get("moved_before")))
        return payments.filter(pk__in=payments_moved_by(changes))

    def in_span(self, payments: Payments, name: str, span: str) -> Payments:
        return payments.filter(in_band(SPANS.index(span) + 1))

    def by_reason_key(self, payments: Payments, name: str, key: str) -> Payments:
        """A reason in free text may be personal, and then its digest stands for it in the address."""
        return payments.alias(key=MD5("reason")).filter(key=key)
