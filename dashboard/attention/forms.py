from datetime import timedelta

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from ingest.models.attention import Concern

SHOWN = [
    ("waiting", _("To do")),
    ("mine", _("Mine")),
    ("snoozed", pgettext_lazy("items", "Snoozed")),
    ("dismissed", pgettext_lazy("items", "Dismissed")),
    ("closed", pgettext_lazy("items", "Cleared")),
]
SNOOZES = [(1, _("1 hour")), (4, _("4 hours")), (24, _("1 day")), (168, _("1 week"))]


class KindForm(forms.Form):
    kind = forms.ChoiceField(choices=[(kind.value, kind.value) for kind in Concern], required=False)


class QueueForm(KindForm):
    show = forms.ChoiceField(choices=SHOWN, required=False)


class TriageForm(KindForm):
    """An action on one `item`, or on every item of a `kind` up to `last_id`, the last that was on the page."""

    action = forms.ChoiceField(choices=[(verb, verb) for verb in ("take", "release", "snooze", "dismiss", "restore")])
    item = forms.IntegerField(min_value=1, required=False)
    last_id = forms.IntegerField(min_value=1, required=False)
    owner = forms.IntegerField(min_value=1, required=False)  # Who had the item, on the page.
    seen_at = forms.DateTimeField(required=False)  # The last check that the page showed.
    hours = forms.TypedChoiceField(
        choices=SNOOZES,
        coerce=lambda hours: timedelta(hours=int(hours)),
        empty_value=timedelta(hours=1),  # type: ignore[arg-type]  # The stubs allow only a text.
        required=False,
    )
    note = forms.CharField(label=_("Note"), max_length=2000, required=False)

    def clean_last_id(self) -> int:
        return self.cleaned_data["last_id"] or 0
