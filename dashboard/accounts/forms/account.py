from django import forms
from django.conf import settings
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from dashboard.common.zones import zones
from ingest.models.people import User


class PreferencesForm(forms.ModelForm):
    language = forms.ChoiceField(
        label=_("Language"),
        choices=[("", _("As the browser asks")), *settings.LANGUAGES],
        required=False,
        help_text=_("Numbers and dates follow it."),
    )
    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=lambda: [("", format_lazy(_("The default ({zone})"), zone=settings.RECIBO_TIME_ZONE)), *zones()],
        required=False,
    )

    class Meta:
        model = User
        fields = ["language", "time_zone"]
