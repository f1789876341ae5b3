from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from ingest.rules import money, search_input


class AmountField(forms.Field):
    """An amount in major units, as people write it in any of our languages. It never guesses."""

    widget = forms.TextInput({"inputmode": "decimal", "size": 10, "autocomplete": "off"})

    def to_python(self, value: Any) -> Decimal | None:
        if not (text := search_input.tidy(str(value or ""))):
            return None
        meant = search_input.amounts(text)
        if not meant or "-" in text or "−" in text:
            raise forms.ValidationError(_("Write an amount with no sign, such as 1234.56 or 1.234,56."))
        if len(meant) > 1:
            readings = {"text": text, "large": f"{max(meant):f}", "small": self.prepare_value(min(meant))}
            raise forms.ValidationError(_("%(text)s can be read in two ways. Write %(large)s or %(small)s.") % readings)
        return meant.pop()

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, Decimal):
            return value
        text = money.plain(value)
        return f"{text}0" if len(search_input.amounts(text)) > 1 else text
