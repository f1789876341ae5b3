from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import MD5
from django.http import HttpRequest
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter, ChoiceFilter, ModelChoiceFilter

from dashboard.common import badges
from dashboard.common.filters import FilterSet, IdFilter, SourceFilter
from ingest.actions.errors import ActionError
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.reprocessings import FAILED_AGAIN, SelectedRun, Turn
from ingest.models.runs import DUE, HELD, OF_CHANGES, OF_EVENTS, Handler, Run, RunStatus, of_payment
from ingest.rules.changes import ChangeType
from ingest.rules.handling import Subject

SUBJECTS = [(Subject.CHANGES.value, _("Changes")), (Subject.EVENTS.value, _("Events"))]
TURNS = {"reprocessing": list(Turn), "succeeded_in": [Turn.SUCCEEDED], "failed_in": FAILED_AGAIN}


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
    of = ChoiceFilter(label=_("Runs of"), choices=SUBJECTS, method="by_subject")
    external_id = CharFilter(label=_("External id"), method="by_external_id")
    handled = ChoiceFilter(
        label=_("Handled another way"), choices=[("yes", _("Yes")), ("no", _("No"))], method="by_handled"
    )
    type = CharFilter(label=_("Type"), method="by_type", widget=forms.HiddenInput)
    waiting = ChoiceFilter(
        label=_("Waiting"),
        choices=[("due", _("Due")), ("held", _("Behind a retry"))],
        method="by_waiting",
        widget=forms.HiddenInput,
    )
    cause = CharFilter(label=_("Cause"), method="by_cause", widget=forms.HiddenInput)
    event = IdFilter(label=_("Event"))
    change = IdFilter(label=pgettext_lazy("of the journal", "Change"))
    payment = IdFilter(label=_("Payment"), method="by_payment")
    reprocessing = IdFilter(label=_("Reprocessing"), method="by_reprocessing")
    succeeded_in = IdFilter(label=_("Succeeded in reprocessing"), method="by_reprocessing")
    failed_in = IdFilter(label=_("Failed again in reprocessing"), method="by_reprocessing")

    def by_subject(self, runs: QuerySet[Run], name: str, subject: str) -> QuerySet[Run]:
        return runs.filter(OF_EVENTS if subject == Subject.EVENTS else OF_CHANGES)

    def by_external_id(self, runs: QuerySet[Run], name: str, text: str) -> QuerySet[Run]:
        events, changes = (model.objects.filter(external_id=text).values("pk") for model in (Event, Change))
        return runs.filter(Q(event__any=events) | Q(change__any=changes))

    def by_type(self, runs: QuerySet[Run], name: str, type: str) -> QuerySet[Run]:
        of_events = Q(event__type=type)
        return runs.filter(of_events | Q(change__type=type) if type in list(ChangeType) else of_events)

    def by_waiting(self, runs: QuerySet[Run], name: str, how: str) -> QuerySet[Run]:
        return runs.filter(DUE, handler__retired_at=None) if how == "due" else runs.filter(HELD)

    def by_payment(self, runs: QuerySet[Run], name: str, pk: int) -> QuerySet[Run]:
        return runs.filter(of_payment(pk))

    def by_handled(self, runs: QuerySet[Run], name: str, answer: str) -> QuerySet[Run]:
        return (
            runs.filter(status=RunStatus.FAILED, handled_at__isnull=False)
            if answer == "yes"
            else runs.filter(handled_at=None)
        )

    def by_cause(self, runs: QuerySet[Run], name: str, key: str) -> QuerySet[Run]:
        return runs.alias(key=MD5("cause")).filter(status=RunStatus.FAILED, key=key)

    def by_reprocessing(self, runs: QuerySet[Run], name: str, pk: int) -> QuerySet[Run]:
        return runs.filter(pk__any=SelectedRun.objects.filter(reprocessing=pk, turn__in=TURNS[name]).values("run"))


class ApiRunFilter(RunFilter):
    """Programs count on each run having an `event_id`, so runs of changes are listed only on request."""

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset if self.data.get("of") else queryset.filter(OF_EVENTS))


class OlderEventFilter(FilterSet):
    """Narrows the events that came before a handler did."""

    time_field = "received_at"

    source = SourceFilter()


class OlderChangeFilter(OlderEventFilter):
    time_field = "at"

    imported = ChoiceFilter(
        label=_("Imported history"),
        empty_label=_("Leave it out"),
        choices=[("yes", _("Include it"))],
        method=lambda changes, name, value: changes,  # `select_older` finds it in the selection.
    )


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
