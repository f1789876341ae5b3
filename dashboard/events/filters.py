from django import forms
from django.db.models import Q
from django.db.models.functions import MD5
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.models.events import Event, Events, Status
from ingest.models.payments import Payment
from ingest.models.planning import stored_values
from ingest.providers import documented_types
from ingest.rules.origins import OF_DELIVERIES

TROUBLES = {
    "problem": (_("A field cannot be read"), Q(problem__isnull=False)),
    "unknown_type": (_("Unknown type"), Q(known=False)),
}


class EventFilter(FilterSet):
    time_field = "received_at"
    together = ("type", "provider_status", "source")

    external_id = CharFilter(label=_("External id"), method="by_external_id")
    type = CharFilter(label=_("Type"), method="by_type", widget=forms.TextInput({"list": "event-types"}))
    status = ChoiceFilter(label=_("Status"), choices=badges.choices(Status), method="in_status")
    provider_status = CharFilter(label=_("Provider status"), method="by_provider_status")
    source = SourceFilter()
    origin = ChoiceFilter(label=_("Origin"), choices=badges.choices(OF_DELIVERIES))
    trouble = ChoiceFilter(
        label=_("Trouble"), choices=[(code, label) for code, (label, _test) in TROUBLES.items()], method="in_trouble"
    )
    problem = CharFilter(label=_("Problem"), widget=forms.HiddenInput)
    type_key = CharFilter(label=_("Type"), method="by_type_key", widget=forms.HiddenInput)
    payment = IdFilter(label=_("Payment"))

    def by_external_id(self, events: Events, name: str, external_id: str) -> Events:
        """A return or a dispute often carries no external_id, and then has its payment's."""
        payments = Payment.objects.filter(external_id=external_id).values_list("pk", flat=True)
        return events.filter(Q(external_id=external_id) | Q(external_id=None, payment__any=list(payments)))

    def by_type(self, events: Events, name: str, typed: str) -> Events:
        """A whole type in any case, or else its first words: `pix.payout` finds every payout event."""
        documented = documented_types()
        if typed in documented:
            return events.filter(type=typed)
        types, start = stored_values(Event, "type"), typed.casefold().rstrip("*._")
        same = [type for type in [*types, *documented] if type.casefold() == typed.casefold()]
        started = [type for type in types if type.casefold().startswith((f"{start}.", f"{start}_"))]
        return events.filter(type__in={typed, *(same or started)})

    def by_provider_status(self, events: Events, name: str, typed: str) -> Events:
        same = [status for status in stored_values(Event, name) if status.casefold() == typed.casefold()]
        return events.filter(provider_status__in=same or [typed])

    def in_status(self, events: Events, name: str, status: str) -> Events:
        return events.in_status(status)

    def by_type_key(self, events: Events, name: str, key: str) -> Events:
        return events.alias(key=MD5("type")).filter(known=False, key=key)

    def in_trouble(self, events: Events, name: str, trouble: str) -> Events:
        return events.filter(TROUBLES[trouble][1])
