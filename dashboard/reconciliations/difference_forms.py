"""The forms by which differences are worked down."""

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.reconciliations.filters import OWNERS
from ingest.models.reconciliations import Difference

LARGEST_ID = 2**63 - 1


class SeenNoteForm(forms.Form):
    seen = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)


class ExplanationForm(SeenNoteForm):
    text = forms.CharField(label=_("What explains it?"), max_length=2000, widget=forms.Textarea({"rows": 3}))


class FindForm(forms.Form):
    find = forms.CharField(
        label=_("Link another payment"),
        required=False,
        max_length=255,
        help_text=_("Its external id, E2E id or transaction id, or # and its number."),
    )


class LinkForm(forms.Form):
    payment = forms.IntegerField(min_value=1, max_value=LARGEST_ID)


class TickedForm(forms.Form):
    difference = forms.ModelMultipleChoiceField(
        Difference.objects.all(), label=_("Differences"), error_messages={"required": _("Tick at least one row.")}
    )


class AssignForm(TickedForm):
    owner = forms.ModelChoiceField(
        OWNERS, to_field_name="username", label=_("Owner"), required=False, empty_label=_("Nobody")
    )


class ExplainAllForm(TickedForm):
    text = forms.CharField(label=_("What explains them?"), max_length=2000)
