from django import forms
from django.db.models import Q
from django.db.models.functions import MD5
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.models.events import Events, Status

TROUBLES = {
    "problem": (_("A field cannot be read"), Q(problem__isnull=False)),
    "unknown_type": (_("Unknown type"), Q(known=False)),
}


class EventFilter(FilterSet):
    time_field = "received_at"
    together = ("type", "provider_status", "source")

    external_id = CharFilter(label=_("External id"))
    type = CharFilter(label=_("Type"), widget=forms.TextInput({"list": "event-types"}))
    status = ChoiceFilter(label=_("Status"), choices=badges.choices(Status), method="in_status")
    provider_status = CharFilter(label=_("Provider status"))
    source = SourceFilter()
    trouble = ChoiceFilter(
        label=_("Trouble"), choices=[(code, label) for code, (label, _test) in TROUBLES.items()], method="in_trouble"
    )
    problem = CharFilter(label=_("Problem"), widget=forms.HiddenInput)
    type_key = CharFilter(label=_("Type"), method="by_type_key", widget=forms.HiddenInput)
    payment = IdFilter(label=_("Payment"))

    def in_status(self, events: Events, name: str, status: str) -> Events:
        return events.in_status(status)

    def by_type_key(self, events: Events, name: str, key: str) -> Events:
        return events.alias(key=MD5("type")).filter(known=False, key=key)

    def in_trouble(self, events: Events, name: str, trouble: str) -> Events:
        return events.filter(TROUBLES[trouble][1])
