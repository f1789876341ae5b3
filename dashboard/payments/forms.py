from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MinValueValidator
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from dashboard.common import badges, formats
from dashboard.common.amounts import AmountField
from ingest.actions.outcomes import ENDINGS
from ingest.models.people import User, sharing_a_source
from ingest.models.sources import Source
from ingest.rules.facts import Direction, State
from ingest.rules.money import ZERO
from ingest.rules.outcomes import Recorded

LONGEST_TEXT = 4000


class NoteForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("Add a note"), max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 2})
    )


class OutcomeForm(forms.Form):
    state = forms.ChoiceField(
        label=gettext_lazy("What the provider confirmed"), choices=[("", ""), *badges.choices(ENDINGS)]
    )
    at = forms.DateTimeField(
        label=gettext_lazy("When it happened"),
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"),
        validators=[MinValueValidator(datetime(2000, 1, 1, tzinfo=UTC))],
    )
    amount = AmountField(label=gettext_lazy("Gross"), required=False)
    fee = AmountField(label=gettext_lazy("Fee"), required=False)
    returned = AmountField(label=gettext_lazy("Returned so far"), required=False)
    evidence = forms.CharField(
        label=gettext_lazy("Evidence"),
        help_text=gettext_lazy("The provider's ticket number, the line of its statement, or a link to either."),
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3}),
    )
    last_event_id = forms.IntegerField(widget=forms.HiddenInput)
    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["at"].help_text = _zone_help()

    def recorded(self) -> Recorded:
        given = self.cleaned_data
        fee, returned = given["fee"] or ZERO, given["returned"] or ZERO
        return Recorded(State(given["state"]), given["amount"], fee, returned, given["at"], given["last_event_id"])


class EntryForm(forms.Form):
    """A payment by hand. `known` holds what its expectation or ledger row says of it."""

    source: "forms.ModelChoiceField[Source]" = forms.ModelChoiceField(None, label=gettext_lazy("Source"))
    direction = forms.ChoiceField(label=gettext_lazy("Direction"), choices=[("", ""), *badges.choices(Direction)])
    at = OutcomeForm.base_fields["at"]
    amount = AmountField(label=gettext_lazy("Gross"))
    fee = AmountField(label=gettext_lazy("Fee"), required=False)
    evidence = OutcomeForm.base_fields["evidence"]

    def __init__(self, data: Any, sources: list[Source], known: dict[str, Any]) -> None:
        super().__init__(data, initial=known | ({} if sources[1:] else {"source": sources[0].pk}))
        self.fields["source"].queryset = Source.objects.filter(pk__in=[one.pk for one in sources])  # type: ignore[attr-defined]
        self.fields["source"].disabled = not sources[1:]
        self.fields["direction"].disabled = "direction" in known
        self.fields["at"].help_text = _zone_help()

    def clean_at(self) -> datetime:
        if (earliest := self.initial.get("earliest")) and self.cleaned_data["at"] < earliest:
            text = _("The expectation leaves out payments before %(time)s.")
            raise forms.ValidationError(text % {"time": formats.when(earliest)})
        return self.cleaned_data["at"]


def _zone_help() -> str:
    text = _("In the time zone %(zone)s. The statement counts the money on this day.")
    return text % {"zone": timezone.get_current_timezone_name()}


class DecisionForm(forms.Form):
    proposal = forms.IntegerField()
    approve = forms.BooleanField(required=False)


class AssignmentForm(forms.Form):
    assignee = forms.ModelChoiceField(
        User.objects.filter(sharing_a_source(), is_active=True).order_by("username"),
        label=gettext_lazy("Who answers this dispute"),
        empty_label=gettext_lazy("Nobody"),
        required=False,
    )
    seen = forms.IntegerField(widget=forms.HiddenInput)


class RemovalForm(forms.Form):
    proof = forms.IntegerField()
