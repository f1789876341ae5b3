from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.models.deliveries import RECOVERED, REFUSED, Delivery, SetAside
from ingest.models.events import DOUBTFUL, AnyReading
from ingest.rules.origins import OF_DELIVERIES
from ingest.rules.signatures import Verdict

YES = [("1", _("Yes"))]


class DeliveryFilter(FilterSet):
    time_field = "received_at"

    source = SourceFilter()
    verdict = ChoiceFilter(label=_("Verdict"), choices=badges.choices(Verdict))
    origin = ChoiceFilter(label=_("Origin"), choices=badges.choices(OF_DELIVERIES))
    refused = ChoiceFilter(label=_("Refused"), choices=YES, method="only", widget=forms.HiddenInput)
    doubtful = ChoiceFilter(label=_("Doubtful duplicate"), choices=YES, method="only", widget=forms.HiddenInput)
    set_aside = ChoiceFilter(label=_("Not read"), choices=YES, method="only", widget=forms.HiddenInput)
    recovered = ChoiceFilter(label=_("Recovered"), choices=YES, method="only", widget=forms.HiddenInput)
    event = IdFilter(label=_("Event"), method="of_event")

    def of_event(self, deliveries: QuerySet[Delivery], name: str, value: int) -> QuerySet[Delivery]:
        return deliveries.filter(pk__in=AnyReading.objects.filter(event=value).values("delivery"))

    def only(self, deliveries: QuerySet[Delivery], name: str, value: str) -> QuerySet[Delivery]:
        tests = {
            "refused": REFUSED,
            "doubtful": Q(pk__in=AnyReading.objects.filter(DOUBTFUL).values("delivery")),
            "set_aside": Q(pk__in=SetAside.objects.values("pk")),
            "recovered": RECOVERED,
        }
        return deliveries.filter(tests[name])
