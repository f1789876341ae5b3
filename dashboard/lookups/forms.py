from datetime import date
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common.periods import PeriodForm
from dashboard.common.stale import EditForm
from ingest.actions.lookups.sweeps import MOST_DAYS
from ingest.rules.facts import Direction
from ingest.rules.providers.api import Api

# Never sent back. The browser itself keeps what was typed when htmx shows the form's errors.
SECRET = {"autocomplete": "new-password", "spellcheck": "false", "hx-preserve": True}


class UnechoedTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class AccessForm(EditForm):
    """Has the fields that the provider takes."""

    url = forms.CharField(label=_("API URL"), max_length=2000)
    key = forms.CharField(label=_("API key"), required=False, widget=forms.PasswordInput(SECRET))
    client_id = forms.CharField(label=_("Client id"), required=False, widget=forms.PasswordInput(SECRET))
    client_secret = forms.CharField(label=_("Client secret"), required=False, widget=forms.PasswordInput(SECRET))
    token_url = forms.CharField(
        label=_("Token URL"), required=False, help_text=_("Leave it empty if it is /oauth/token on the API's host.")
    )
    certificate = forms.CharField(
        label=_("Client certificate"),
        required=False,
        widget=UnechoedTextarea({**SECRET, "autocomplete": "off", "rows": 4, "class": "mono"}),
        help_text=_("In PEM, followed by its key, if the provider asks for one."),
    )

    def __init__(self, data: Any, api: Api, url: str) -> None:
        super().__init__(data, initial={"url": url})
        taken = {"seen", "url", *api.optional, *(name for names in api.credentials for name in names)}
        self.fields = {name: field for name, field in self.fields.items() if name in taken}
        for name in api.credentials[0] if len(api.credentials) == 1 else ():
            self.fields[name].required = True
        if api.url:
            self.fields["url"].help_text = _("The provider documents %(url)s.") % {"url": api.url}


class AskForm(forms.Form):
    payment = forms.IntegerField(label=_("Payment"), required=False, min_value=1, max_value=2**63 - 1)
    external_id = forms.CharField(label="external_id", required=False)
    end_to_end_id = forms.CharField(label=_("E2E id"), required=False)
    transaction_id = forms.CharField(label=_("Transaction id"), required=False)
    direction = forms.ChoiceField(label=_("Direction"), required=False, choices=[(one, one) for one in Direction])


class DaysForm(PeriodForm):
    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        for field in self.fields.values():
            field.required = True

    def clean(self) -> None:
        super().clean()
        since, until = self.period
        if since and until and (until - since).days >= MOST_DAYS:
            self.add_error("until", _("Choose at most a year."))

    @property
    def days(self) -> tuple[date, date]:
        return self.cleaned_data["since"], self.cleaned_data["until"]
