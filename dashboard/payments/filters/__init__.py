from typing import Any

import django_filters
from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.amounts import AmountField
from dashboard.common.filters import SourceFilter
from dashboard.payments.filters.figures import FigureFilter
from ingest.actions import search
from ingest.models.payments import Payment
from ingest.rules.facts import OPEN, PAID, UNDECIDED, Direction, Dispute, Flag, Kind, State

Payments = QuerySet[Payment]
STATES = {"open": OPEN, "paid": PAID}
DISPUTES = {"any": tuple(Dispute), "undecided": UNDECIDED}
HIDDEN: dict[str, Any] = {"widget": forms.HiddenInput}


class AmountFilter(django_filters.NumberFilter):
    field_class = AmountField

    def get_max_validator(self) -> None:
        return None


class PaymentFilter(FigureFilter):
    time_field = "started_at"
    together = tallied = ("state", "kind", "source", "currency", "direction")

    state = django_filters.ChoiceFilter(
        label=_("State"),
        choices=[("open", _("Any open state")), ("paid", _("Settled, returned or not")), *badges.choices(State)],
        method="in_state",
    )
    kind = django_filters.ChoiceFilter(label=_("Kind"), choices=badges.choices(Kind))
    flag = django_filters.ChoiceFilter(label=_("Flag"), choices=badges.choices(Flag), method="flagged")
    dispute = django_filters.ChoiceFilter(
        label=_("Dispute"),
        choices=[("any", _("Any dispute")), ("undecided", _("Undecided")), *badges.choices(Dispute)],
        method="disputed",
    )
    source = SourceFilter()
    amount_min = AmountFilter("amount", "gte", label=_("Amount from"))
    amount_max = AmountFilter("amount", "lte", label=_("Amount up to"))
    amount = AmountFilter(label=_("Amount"), **HIDDEN)
    external_id = django_filters.CharFilter(label=_("External id"), **HIDDEN)
    direction = django_filters.ChoiceFilter(label=_("Direction"), choices=badges.choices(Direction), **HIDDEN)
    currency = django_filters.CharFilter(label=_("Currency"), **HIDDEN)
    reason = django_filters.CharFilter(label=_("Reason"), **HIDDEN)
    # For the API. Pages search by POST, which keeps document numbers out of their addresses.
    q = django_filters.CharFilter(label=_("Search"), method="found", **HIDDEN)

    def in_state(self, payments: Payments, name: str, state: str) -> Payments:
        return payments.filter(state__in=STATES.get(state, [state]))

    def flagged(self, payments: Payments, name: str, flag: str) -> Payments:
        return payments.filter(flags__contains=[flag])

    def disputed(self, payments: Payments, name: str, dispute: str) -> Payments:
        return payments.filter(dispute__in=DISPUTES.get(dispute, [dispute]))

    def found(self, payments: Payments, name: str, text: str) -> Payments:
        return payments.filter(search.find(text).where)
