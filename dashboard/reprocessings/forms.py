from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common.reasons import ReasonForm
from ingest.actions.reprocessing.control import FASTEST, SLOWEST


class RateForm(forms.Form):
    rate = forms.FloatField(
        label=_("Runs a second"),
        required=False,
        min_value=SLOWEST,
        max_value=FASTEST,
        help_text=_("Leave it empty for full speed. Live runs always go first."),
    )


class ResumeForm(RateForm):
    resumed_at = forms.DateTimeField(required=False, widget=forms.HiddenInput)  # Tells one pause from the next.


class StartForm(RateForm, ReasonForm):
    pass
