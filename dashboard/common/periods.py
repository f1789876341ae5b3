from datetime import date

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.translation import gettext_lazy as _

FIRST_DAY, LAST_DAY = date(1970, 1, 1), date(2999, 12, 31)


class DayField(forms.DateField):
    widget = forms.DateInput({"type": "date", "min": FIRST_DAY, "max": LAST_DAY}, "%Y-%m-%d")
    input_formats = ["%Y-%m-%d"]
    default_validators = [MinValueValidator(FIRST_DAY), MaxValueValidator(LAST_DAY)]


class PeriodForm(forms.Form):
    since = DayField(label=_("From"), required=False)
    until = DayField(label=_("To"), required=False)

    @property
    def period(self) -> tuple[date | None, date | None]:
        return self.cleaned_data.get("since"), self.cleaned_data.get("until")

    def clean(self) -> None:
        since, until = self.period
        if since and until and since > until:
            self.add_error("until", _("The period ends before it begins."))
