from django import forms

from dashboard.common.reasons import ReasonForm


class MarkForm(ReasonForm):
    counted_at = forms.DateTimeField(widget=forms.HiddenInput)  # A run that fails later was not among those counted.
