from django import forms

from dashboard.common.reasons import ReasonForm


class MarkForm(ReasonForm):
    counted_at = forms.DateTimeField(widget=forms.HiddenInput)  # A run that fails later was not among those counted.


class RetryForm(forms.Form):
    attempts = forms.IntegerField(min_value=0, max_value=2**31 - 1)  # As the page showed them.
