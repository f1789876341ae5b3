import re

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class DestinationForm(forms.Form):
    url = forms.CharField(
        label=_("URL"),
        max_length=2000,
        widget=forms.URLInput(attrs={"placeholder": "https://erp.example.com/recibo"}),
        help_text=_("Payloads hold personal data, so use https outside your own network."),
    )
    patterns = forms.CharField(
        label=_("Event types"),
        max_length=4000,
        widget=forms.Textarea(attrs={"rows": 3, "placeholder": "pix.charge.paid, pix.payout.*", "spellcheck": "false"}),
        help_text=_("Separate them with commas or lines. * stands for anything, so * alone is every event."),
    )
    rate = forms.FloatField(
        label=_("Rate limit"),
        required=False,
        min_value=0.01,
        max_value=10_000,
        help_text=_("The most requests a second, from all workers together. Leave it empty for no limit."),
    )

    def clean_patterns(self) -> list[str]:
        patterns = re.findall(r"""[^\s,;"']+""", self.cleaned_data["patterns"])
        if not patterns:
            raise forms.ValidationError(gettext("Name at least one event type."))
        return list(dict.fromkeys(patterns))


class NewDestinationForm(DestinationForm):
    field_order = ["name"]

    name = forms.CharField(
        label=_("Name"), max_length=64, help_text=_("It is part of the idempotency keys, so it cannot be changed.")
    )
