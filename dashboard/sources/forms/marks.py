from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.reasons import ReasonForm
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.content import LONGEST_TEXT
from ingest.rules.facts import Kind


class MarkForm(ReasonForm):
    kind = forms.ChoiceField(label=_("Kind"), initial=Kind.COLLECTION)
    external_id = forms.CharField(label=_("External id"), max_length=LONGEST_TEXT, required=False)
    every_id = forms.BooleanField(
        label=_("Every external id of this source"),
        required=False,
        help_text=_("A payment of this kind that really was made twice then goes unnoticed."),
    )
    field_order = ("kind", "external_id", "every_id")

    def __init__(self, source: Source, payment: Payment | None, data: Any) -> None:
        """With a payment, the reference is that payment's."""
        super().__init__(data)
        self.payment = payment
        self.fields["kind"].choices = badges.choices(source.rules.paid_once)  # type: ignore[attr-defined]
        if payment:
            del self.fields["kind"], self.fields["external_id"]

    def clean(self) -> None:
        given, every = self.reference[1], self.cleaned_data.get("every_id")
        if not (given or every) or (every and self.cleaned_data.get("external_id")):
            raise forms.ValidationError(_("Give one external id, or choose every one."))

    @property
    def reference(self) -> tuple[str, str]:
        given = vars(self.payment) if self.payment else self.cleaned_data
        return given.get("kind", ""), "" if self.cleaned_data.get("every_id") else given.get("external_id") or ""
