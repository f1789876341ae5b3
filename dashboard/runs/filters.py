from typing import Any

from django import forms
from django.db.models import QuerySet
from django.db.models.functions import MD5
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter, ModelChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.actions.errors import ActionError
from ingest.models.reprocessings import SelectedRun, Turn
from ingest.models.runs import Handler, Run, RunStatus


class RunFilter(FilterSet):
    time_field = "created_at"

    status = ChoiceFilter(label=_("Status"), choices=badges.choices(RunStatus))
    handler = ModelChoiceFilter(
        label=_("Handler"),
        queryset=Handler.objects.order_by("name"),
        to_field_name="name",
        error_messages={"invalid_choice": _("There is no handler with this name.")},
    )
    source = SourceFilter()
    external_id = CharFilter("event__external_id", label=_("External id"))
    handled = ChoiceFilter(
        label=_("Handled elsewhere"), choices=[("yes", _("Yes")), ("no", _("No"))], method="by_handled"
    )
    type = CharFilter("event__type", label=_("Type"), widget=forms.HiddenInput)
    cause = CharFilter(label=_("Cause"), method="by_cause", widget=forms.HiddenInput)
    event = IdFilter(label=_("Event"))
    payment = IdFilter(field_name="event__payment", label=_("Payment"))
    reprocessing = IdFilter(label=_("Reprocessing"), method="by_reprocessing")
    failed_in = IdFilter(label=_("Failed again in reprocessing"), method="by_reprocessing")

    def by_handled(self, runs: QuerySet[Run], name: str, answer: str) -> QuerySet[Run]:
        return (
            runs.filter(status=RunStatus.FAILED, handled_at__isnull=False)
            if answer == "yes"
            else runs.filter(handled_at=None)
        )

    def by_cause(self, runs: QuerySet[Run], name: str, key: str) -> QuerySet[Run]:
        return runs.alias(key=MD5("cause")).filter(status=RunStatus.FAILED, key=key)

    def by_reprocessing(self, runs: QuerySet[Run], name: str, pk: int) -> QuerySet[Run]:
        selected = SelectedRun.objects.filter(reprocessing=pk)
        return runs.filter(
            pk__any=(selected.filter(turn=Turn.FAILED) if name == "failed_in" else selected).values("run")
        )


class OlderEventFilter(FilterSet):
    """Narrows the events that came before a handler did."""

    time_field = "received_at"

    source = SourceFilter()


def given(filters: FilterSet) -> dict[str, str]:
    """The filters that are set, as they were written."""
    return {name: value for name in filters.filters if (value := filters.data.get(name))}


def chosen_runs(request: HttpRequest) -> tuple[QuerySet[Run], dict[str, Any]]:
    """The runs that the query string's filter matches or, unless `all` is posted, the ticked ones among them."""
    filters = RunFilter(request.GET, Run.objects.all())
    runs, selection = filters.checked(), given(filters)
    if "all" in request.POST:
        return runs, selection
    ticked = [int(text) for text in request.POST.getlist("run") if text.isdecimal() and len(text) < 19]
    if not ticked:
        raise ActionError(gettext("Tick at least one run first."))
    return runs.filter(pk__in=ticked), {**selection, "runs": ticked}
