from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common.reasons import ReasonForm


class DocumentForm(forms.Form):
    document = forms.CharField(
        label=_("Document"),
        max_length=60,
        help_text=_("A CPF, CNPJ, cédula or NIT, with or without punctuation."),
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )


class RequestForm(ReasonForm):
    thorough = forms.BooleanField(
        label=_("When erasing, read every stored delivery"),
        required=False,
        help_text=_("It takes longer, and also finds the document in fields that Recibo does not read."),
    )
    own = forms.BooleanField(label=_("Erase it even if it is the company's own"), required=False)
