"""Brings retries forward, and with them the runs that they hold."""

from django.contrib.postgres.functions import TransactionNow
from django.db.models import F, QuerySet

from ingest.actions.waking import wake
from ingest.models.runs import HELD, Handler, Run, RunStatus


def bring_forward(runs: QuerySet[Run], among: QuerySet[Run]) -> int:
    """Make the retrying ones of `runs` due, for an attempt that uses no retry. Returns how many there were.

    The held runs `among` these others become due too. The next claim holds again any whose turn has not come.
    """
    count = runs.filter(status=RunStatus.RETRYING, due_at__gt=TransactionNow()).update(
        due_at=TransactionNow(), early_attempt=F("attempts") + 1, held=None
    )
    release(among)
    return count


def release(runs: QuerySet[Run]) -> None:
    runs.filter(HELD).update(due_at=TransactionNow(), held=None)
    wake()


def recovered(handler_id: int) -> None:
    """An attempt got through to a destination, so the runs that failed while it was down need wait no longer.

    A run whose last attempt was itself early keeps its wait: one that the destination always refuses would otherwise
    be sent again after every success.
    """
    if Handler.objects.filter(pk=handler_id).exclude(failing_since=None).update(failing_since=None):
        runs = Run.objects.filter(handler=handler_id)
        bring_forward(runs.exclude(early_attempt=F("attempts")), among=runs)
