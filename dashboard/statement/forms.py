from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.amounts import AmountField
from dashboard.common.periods import DayField
from ingest.actions import fees
from ingest.models.sources import Source
from ingest.rules.fees import Terms
from ingest.rules.money import ZERO


class PercentField(forms.DecimalField):
    """With a point or a comma. It is never in the thousands, so 0,995 has only one reading."""

    widget = AmountField.widget

    def to_python(self, value: Any) -> Any:
        return super().to_python(str(value or "").replace(",", ".").replace("%", "").strip())


class SourceForm(forms.Form):
    source = forms.ModelChoiceField(Source.objects.order_by("name"), label=_("Source"), to_field_name="name")


class ClosingForm(SourceForm):
    through = DayField(label=_("Close through"))


class FeeForm(SourceForm):
    kind = forms.ChoiceField(label=_("Kind"), choices=badges.choices(fees.KINDS))
    since = DayField(label=_("From"), help_text=_("It applies to payments that settled on this day or later."))
    fixed = AmountField(label=_("Fixed fee"), required=False, help_text=_("In the source's own currency."))
    percent = PercentField(label=_("Percent of the gross amount"), required=False, min_value=0, decimal_places=6)
    least = AmountField(label=_("Least fee"), required=False)
    most = AmountField(label=_("Most fee"), required=False)

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["fixed"] is None and self.cleaned_data["percent"] is None:
            self.add_error("fixed", _("Give a fixed fee, a percentage or both. Write 0 if these payments are free."))

    @property
    def terms(self) -> Terms:
        given = self.cleaned_data
        return Terms(given["fixed"] or ZERO, given["percent"] or ZERO, given["least"], given["most"])
