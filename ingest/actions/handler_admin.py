"""What an operator does to handlers and to failed runs, short of rerunning them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reasons import required_reason
from ingest.actions.reprocessing.scheduling import exclusively, take_back_from
from ingest.actions.runs.registry import RETIRED, fail
from ingest.actions.runs.retrying import bring_forward, release
from ingest.actions.waking import wake
from ingest.models.runs import GIVEN_UP, UNFINISHED, Handler, Run, RunStatus
from ingest.models.workers import Worker


@transaction.atomic
def pause_handler(actor: Actor, handler: Handler, now: datetime) -> None:
    if Handler.objects.filter(pk=handler.pk, paused_at=None).update(paused_at=now):
        record(actor, "handler.pause", handler)


@transaction.atomic
def resume_handler(actor: Actor, handler: Handler) -> None:
    if Handler.objects.filter(pk=handler.pk).exclude(paused_at=None).update(paused_at=None, gone=False):
        record(actor, "handler.resume", handler)
        wake()


@transaction.atomic
def retry_now(actor: Actor, handler: Handler) -> int:
    """End every wait of the handler's runs. Returns how many were waiting to retry."""
    count = bring_forward(handler.runs.all(), among=handler.runs.all())
    if Handler.objects.filter(pk=handler.pk, held_until__gt=Now()).update(held_until=None) or count:
        record(actor, "handler.retry_now", handler, runs=count)
    return count


@transaction.atomic
def retry_run_now(actor: Actor, run: Run, attempts: int) -> None:
    """`attempts` is the count that the operator saw, so that a second click asks for no second attempt."""
    if bring_forward(Run.objects.filter(pk=run.pk, attempts=attempts), among=run.queue()):
        record(actor, "run.retry_now", run)


@transaction.atomic
def give_up(actor: Actor, run: Run, now: datetime) -> None:
    """Fail a retrying run without its remaining retries, so that the runs which it holds go on."""
    retrying = Run.objects.filter(pk=run.pk, status=RunStatus.RETRYING)
    if retrying.update(status=RunStatus.FAILED, finished_at=now, due_at=None, held=None):
        release(run.queue())
        record(actor, "run.give_up", run)
    elif run.status != RunStatus.FAILED:
        raise ActionError(_("This run is not waiting to retry."))


def retire_handler(actor: Actor, handler: Handler, now: datetime) -> None:
    """The handler gets no more runs. Its unfinished runs fail, so that no event is pending for ever."""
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
    if not Handler.objects.filter(pk=handler.pk, retired_at=None).update(retired_at=now, paused_at=None, gone=False):
        return None
    take_back_from(handler)
    return fail(handler.runs.filter(UNFINISHED), RETIRED, now)


def mark_handled(actor: Actor, runs: QuerySet[Run], selection: Mapping[str, Any], reason: str, now: datetime) -> int:
    """Keep the failed ones among `runs` out of reruns and failure groups. Returns how many there were."""
    return _set_handled(actor, "run.mark_handled", runs.filter(GIVEN_UP), selection, reason, now)


def unmark_handled(actor: Actor, runs: QuerySet[Run], selection: Mapping[str, Any], reason: str) -> int:
    return _set_handled(actor, "run.unmark_handled", runs.exclude(handled_at=None), selection, reason, None)


def _set_handled(
    actor: Actor, action: str, runs: QuerySet[Run], selection: Mapping[str, Any], reason: str, at: datetime | None
) -> int:
    reason = required_reason(reason)
    with exclusively():
        first = list(runs[:2])
        if count := runs.update(handled_at=at):
            record(actor, action, first[0] if count == 1 else None, reason, runs=count, selection=selection)
    return count
