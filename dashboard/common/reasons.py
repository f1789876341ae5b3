from django import forms
from django.utils.translation import gettext_lazy as _

from ingest.actions.reasons import LONGEST


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=LONGEST, help_text=_("It goes into the audit record."))
