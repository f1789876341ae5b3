from collections.abc import Iterable

from django.db.models.functions import Now

from ingest.actions.handler_admin import RETIRED
from ingest.models.runs import WAITING, Handler, Run, RunStatus
from ingest.rules.handling import Definition


def register(definitions: Iterable[Definition]) -> None:
    """From now on new events get runs of these handlers. Those that are registered and not named here stay."""
    Handler.objects.bulk_create(
        [
            Handler(name=one.name, patterns=list(one.patterns), retries=one.retries, timeout=one.timeout)
            for one in sorted(definitions, key=lambda one: one.name)  # Workers that start together lock in one order.
        ],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["patterns", "retries", "timeout", "retired_at"],
    )


def end_retired() -> None:
    """Fail the runs that were being created just as their handler was retired, or they would be pending for ever."""
    if retired := list(Handler.objects.exclude(retired_at=None).values_list("pk", flat=True)):
        strays = Run.objects.filter(WAITING, handler__in=retired, rerun=False)
        strays.update(status=RunStatus.FAILED, finished_at=Now(), due_at=None, error=RETIRED, cause=RETIRED)
