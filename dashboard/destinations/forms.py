import re
from fnmatch import filter as matching
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common.stale import EditForm
from ingest.models.destinations import Destination
from ingest.rules.changes import ChangeType
from ingest.rules.handling import Subject


class DestinationForm(forms.Form):
    url = forms.CharField(
        label=_("URL"),
        max_length=2000,
        widget=forms.URLInput(attrs={"placeholder": "https://erp.example.com/recibo"}),
        help_text=_("Payloads hold personal data, so use https outside your own network."),
    )
    subject = forms.ChoiceField(
        label=_("It receives"),
        choices=[
            (Subject.CHANGES.value, _("Changes: what happened to the money")),
            (Subject.EVENTS.value, _("Events: the provider's own messages")),
        ],
        initial=Subject.CHANGES.value,
        required=False,
    )
    patterns = forms.CharField(
        label=_("Types"),
        max_length=4000,
        widget=forms.Textarea(attrs={"rows": 3, "placeholder": "*", "spellcheck": "false"}),
        help_text=_("Separate them with commas or lines. * stands for anything, so * alone is every type."),
    )
    rate = forms.FloatField(
        label=_("Rate limit"),
        required=False,
        min_value=0.01,
        max_value=10_000,
        help_text=_("The most requests a second, from all workers together. Leave it empty for no limit."),
    )

    def clean_subject(self) -> str:
        """A request with no subject is from an older page or program, which knows only of events."""
        return self.cleaned_data["subject"] or self.initial.get("subject", Subject.EVENTS.value)

    def clean_patterns(self) -> list[str]:
        patterns = re.findall(r"""[^\s,;"']+""", self.cleaned_data["patterns"])
        if not patterns:
            raise forms.ValidationError(gettext("Name at least one type."))
        unknown = [pattern for pattern in patterns if not matching(ChangeType, pattern)]
        if unknown and self.cleaned_data.get("subject") == Subject.CHANGES:
            text = gettext("No change has the type %(type)s. Write payment.* for all changes, or choose events above.")
            raise forms.ValidationError(text % {"type": unknown[0]})
        return list(dict.fromkeys(patterns))


class ChangeDestinationForm(DestinationForm, EditForm):
    def __init__(self, data: Any, destination: Destination) -> None:
        handler = destination.handler
        stored = {"subject": handler.subject, "patterns": ", ".join(handler.patterns), "rate": handler.rate}
        super().__init__(data, initial=stored | {"url": destination.url})
        self.fields["subject"].help_text = _("If you switch, the runs that are waiting fail.")


class NewDestinationForm(DestinationForm):
    field_order = ["name"]

    name = forms.CharField(
        label=_("Name"), max_length=64, help_text=_("It is part of the idempotency keys, so it cannot be changed.")
    )
