from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from dashboard.common.filters import FilterSet, SourceFilter
from dashboard.common.form_errors import checked
from dashboard.common.periods import PeriodForm
from ingest.models.sources import Source

MOST_DAYS = 366


class StatementForm(PeriodForm):
    source = forms.ModelChoiceField(
        Source.objects.order_by("name"), label=_("Source"), to_field_name="name", required=False, empty_label=_("All")
    )

    def __init__(self, query: Any) -> None:
        """This month so far, unless the query says otherwise."""
        today = timezone.localdate()
        until = query.get("until") or today.isoformat()
        super().__init__(
            {"source": query.get("source"), "since": query.get("since") or f"{until[:8]}01", "until": until}
        )

    def clean(self) -> None:
        super().clean()
        since, until = self.period
        if since and until and (until - since).days >= MOST_DAYS:
            self.add_error("until", _("A statement covers at most a year."))

    @property
    def selection(self) -> tuple[list[Source], Any, Any]:
        source = self.cleaned_data["source"]
        return [source] if source else list(Source.objects.all()), *self.period


def checked_selection(query: Any) -> tuple[list[Source], Any, Any]:
    """For a request with no page to show the form's errors on."""
    checked(form := StatementForm(query))
    return form.selection


class ClosingFilter(FilterSet):
    source = SourceFilter()
