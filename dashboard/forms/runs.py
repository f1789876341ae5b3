from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.filters.runs import RunFilter, given
from ingest.actions.reasons import LONGEST
from ingest.actions.refusal import Refusal
from ingest.actions.reprocessing.steering import FASTEST, SLOWEST
from ingest.models.runs import Run


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=LONGEST, help_text=_("It goes into the audit record."))


class RateForm(forms.Form):
    rate = forms.FloatField(
        label=_("Runs a second"),
        required=False,
        min_value=SLOWEST,
        max_value=FASTEST,
        help_text=_("Leave it empty for full speed. Live events always go first."),
    )


class StartForm(RateForm, ReasonForm):
    pass


class MarkForm(ReasonForm):
    counted_at = forms.DateTimeField(widget=forms.HiddenInput)  # A run that fails later was not among those counted.


def chosen_runs(request: HttpRequest) -> tuple[QuerySet[Run], dict[str, Any]]:
    """The runs that the query string's filter matches or, unless `all` is posted, the ticked ones among them."""
    filters = RunFilter(request.GET, Run.objects.all())
    runs, selection = filters.checked(), given(filters)
    if "all" in request.POST:
        return runs, selection
    ticked = [int(text) for text in request.POST.getlist("run") if text.isdecimal() and len(text) < 19]
    if not ticked:
        raise Refusal(gettext("Tick at least one run first."))
    return runs.filter(pk__in=ticked), {**selection, "runs": ticked}
