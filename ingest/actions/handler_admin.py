"""What an operator does to handlers and to failed runs, short of rerunning them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reasons import required_reason
from ingest.actions.reprocessing.scheduling import exclusively, take_back
from ingest.actions.waking import wake
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import GIVEN_UP, UNFINISHED, Handler, Run, RunStatus
from ingest.models.workers import Worker

RETIRED = "The handler was retired before this run ended."


@transaction.atomic
def pause_handler(actor: Actor, handler: Handler, now: datetime) -> None:
    if Handler.objects.filter(pk=handler.pk, paused_at=None).update(paused_at=now):
        record(actor, "handler.pause", handler)


@transaction.atomic
def resume_handler(actor: Actor, handler: Handler) -> None:
    if Handler.objects.filter(pk=handler.pk).exclude(paused_at=None).update(paused_at=None):
        record(actor, "handler.resume", handler)
        wake()


def retire_handler(actor: Actor, handler: Handler, now: datetime) -> None:
    """It gets no more runs. Those that it had not finished fail, so that no event is pending for ever."""
    if hasattr(handler, "destination"):
        raise ActionError(
            _("%(handler)s is a destination. An admin can remove it under Destinations.") % {"handler": handler}
        )
    if handler.is_served(Worker.objects.alive(now)):
        raise ActionError(
            _("A running worker still has %(handler)s. Remove it from the code first, or pause it.")
            % {"handler": handler}
        )
    with exclusively():
        if (ended := retire(handler, now)) is not None:
            record(actor, "handler.retire", handler, runs=ended)


def retire(handler: Handler, now: datetime) -> int | None:
    """Call it `exclusively`. Returns how many unfinished runs it failed, or None if the handler was retired already."""
    if not Handler.objects.filter(pk=handler.pk, retired_at=None).update(retired_at=now, paused_at=None):
        return None
    for reprocessing in Reprocessing.objects.filter(handlers=handler, released__gt=0):
        take_back(reprocessing)  # A run that had succeeded must not fail now.
        reprocessing.save()
    unfinished = handler.runs.filter(UNFINISHED)
    return unfinished.update(status=RunStatus.FAILED, finished_at=now, due_at=None, error=RETIRED, cause=RETIRED)


def mark_handled(actor: Actor, runs: QuerySet[Run], selection: Mapping[str, Any], reason: str, now: datetime) -> int:
    """Keep the failed ones among `runs` out of reruns and failure groups. Returns how many there were."""
    reason = required_reason(reason)
    with exclusively():
        failed = runs.filter(GIVEN_UP)
        first = list(failed[:2])
        if count := failed.update(handled_at=now):
            record(actor, "run.mark_handled", first[0] if count == 1 else None, reason, runs=count, selection=selection)
    return count


def unmark_handled(actor: Actor, runs: QuerySet[Run], selection: Mapping[str, Any], reason: str) -> int:
    reason = required_reason(reason)
    with exclusively():
        handled = runs.exclude(handled_at=None)
        first = list(handled[:2])
        if count := handled.update(handled_at=None):
            record(
                actor, "run.unmark_handled", first[0] if count == 1 else None, reason, runs=count, selection=selection
            )
    return count
