from typing import Any

from django import forms
from django.db.models import BLANK_CHOICE_DASH
from django.utils.translation import gettext_lazy as _

from dashboard.common.filters import MomentField
from dashboard.common.stale import EditForm
from dashboard.common.zones import zones
from ingest.actions.sources import TOLERANCES
from ingest.models.sources import Source
from ingest.providers import PROVIDERS

MINUTES_IN_A_YEAR = 525_600


def secret_field(**options: Any) -> forms.CharField:
    """Kept exactly as typed, and never sent back. The browser itself keeps it when htmx shows the form's errors."""
    widget = forms.PasswordInput({"autocomplete": "new-password", "spellcheck": "false", "hx-preserve": True})
    return forms.CharField(strip=False, widget=widget, **options)


class SourceForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=64,
        help_text=_("It becomes part of the URL and cannot be changed. Letters, digits, - and _, such as pix-main."),
    )
    # None is chosen at first, since a source of the wrong provider refuses every delivery.
    provider = forms.ChoiceField(
        label=_("Provider"),
        choices=lambda: [*BLANK_CHOICE_DASH, *((name, provider.label) for name, provider in PROVIDERS.items())],
    )
    secret = secret_field(
        label=_("Secret"),
        required=False,
        help_text=_(
            "It is stored encrypted and never shown again. Leave it empty if the provider needs the URL first."
        ),
    )


class SecretForm(forms.Form):
    secret = secret_field(label=_("New secret"))


class NetworksField(forms.CharField):
    def prepare_value(self, value: str | list[str] | None) -> str | None:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: str | None) -> list[str]:
        return str(super().clean(value)).replace(",", " ").replace(";", " ").split()


class SettingsForm(EditForm):
    time_zone = forms.ChoiceField(
        label=_("Time zone"), choices=zones, help_text=_("It decides this source's days in statements.")
    )
    tolerance = forms.IntegerField(
        label=_("Tolerance, in seconds"),
        min_value=TOLERANCES[0],
        max_value=TOLERANCES[-1],
        help_text=_("How far a signed timestamp may be from the time of receipt. The providers ask for 300."),
    )
    allowed_networks = NetworksField(
        label=_("Allowed addresses"),
        required=False,
        widget=forms.Textarea({"rows": 3, "class": "mono"}),
        help_text=_(
            "Addresses or networks, one on each line. Empty allows all. Behind a proxy, RECIBO_TRUSTED_PROXIES must "
            "name it."
        ),
    )
    silent_minutes = forms.IntegerField(
        label=_("Needs attention after this many minutes with no delivery"),
        required=False,
        min_value=0,
        max_value=MINUTES_IN_A_YEAR,
        help_text=_("Empty follows the installation's setting, and 0 means never."),
    )

    def __init__(self, source: Source, data: Any = None) -> None:
        self.options = {f"option_{name}": name for name in source.rules.options}
        stored = {field: source.options.get(name, "") for field, name in self.options.items()}
        super().__init__(data, initial=vars(source) | stored)
        if not source.rules.signs_time:
            self.fields["tolerance"].widget = forms.HiddenInput()
        for field, name in self.options.items():
            option = source.rules.options[name]
            self.fields[field] = forms.CharField(
                label=_(option.label),
                help_text=option.help and _(option.help),
                required=False,
                widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"}),
            )

    def settings_and_options(self) -> tuple[dict[str, Any], dict[str, str]]:
        given = dict(self.cleaned_data)
        return given, {name: given.pop(field) for field, name in self.options.items()}


class ShownForm(forms.Form):
    """When the page counted the quarantine. Its buttons leave later deliveries alone."""

    shown_at = MomentField(label=_("When"), required=False)
