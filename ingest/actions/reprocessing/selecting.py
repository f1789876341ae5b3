"""Freezes a selection inside the database, so that its size costs no memory and later failures stay out of it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import DateTimeField, F, IntegerField, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.actions.reprocessing import preview
from ingest.models.bulk import ExistsByRow
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing, SelectedRun, Stage, Turn
from ingest.models.runs import GIVEN_UP, UNFINISHED, Handler, Run, RunStatus

MOST_COUNTED = 10_000  # Of the runs that are left out for one reason. Nearly all runs ever made have succeeded.


def select_runs(runs: QuerySet[Run], selection: Mapping[str, Any], now: datetime) -> Reprocessing:
    """`selection` is the filter that gave `runs`. Succeeded ones stay out unless it names their status."""
    succeeded = Q(status=RunStatus.SUCCEEDED)
    by_name = selection.get("status") == RunStatus.SUCCEEDED
    wanted = GIVEN_UP | succeeded if by_name else GIVEN_UP
    retired, taken = Q(handler__in=Handler.objects.exclude(retired_at=None)), _taken("event", OuterRef("handler"))
    left_out = {
        "succeeded": Q(pk__in=[]) if by_name else succeeded,
        "unfinished": UNFINISHED,
        "handled": Q(status=RunStatus.FAILED, handled_at__isnull=False),
        "retired": wanted & retired,
        "taken": wanted & ~retired & taken,
    }
    rows = runs.filter(wanted & ~retired & ~taken)
    counts = {why: runs.filter(test)[: MOST_COUNTED + 1].count() for why, test in left_out.items()}
    return _freeze(
        rows.values_list("event", "handler", "pk", "status", "attempts", "finished_at"), selection, counts, now
    )


def select_older_events(
    handler: Handler, events: QuerySet[Event], selection: Mapping[str, Any], now: datetime
) -> Reprocessing:
    """Those of `events` that the handler wants and has no run of, since they came before it did."""
    if handler.retired_at:
        raise ActionError(_("%(handler)s is retired, so it runs on nothing.") % {"handler": handler})
    types = [kind for kind in events.order_by().values_list("type", flat=True).distinct() if handler.matches(kind)]
    lacking = events.filter(~ExistsByRow(handler.runs.filter(event=OuterRef("pk"))), type__any=types).exclude(type="")
    taken = _taken("pk", handler)
    nothing = [Cast(Value(None), field) for field in (IntegerField(), TextField(), DateTimeField())]
    rows = lacking.filter(~taken).values_list(F("pk"), Value(handler.pk), *nothing[:2], Value(0), nothing[2])
    return _freeze(rows, {**selection, "handler": handler.name}, {"taken": lacking.filter(taken).count()}, now)


def _taken(event: str, handler: Any) -> Q:
    """A paused reprocessing gives way to a newer one. A running one keeps its runs, at its own pace."""
    waiting = SelectedRun.objects.filter(reprocessing__stage=Stage.RUNNING, turn=Turn.WAITING)
    return Q(ExistsByRow(waiting.filter(event=OuterRef(event), handler=handler)))


@transaction.atomic
def _freeze(
    rows: QuerySet[Any, Any], selection: Mapping[str, Any], left_out: dict[str, int], now: datetime
) -> Reprocessing:
    reprocessing = Reprocessing.objects.create(selection=dict(selection), created_at=now)
    sql, parameters = rows.order_by().query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO ingest_selectedrun (reprocessing_id, event_id, handler_id, run_id, status, attempts,"
            f" finished_at) SELECT %s, * FROM ({sql}) AS chosen",
            [reprocessing.pk, *parameters],
        )
        reprocessing.total = cursor.rowcount
    reprocessing.handlers.set(reprocessing.selected.values_list("handler", flat=True).distinct())
    reprocessing.preview = preview.describe(reprocessing, left_out)
    reprocessing.save()
    return reprocessing
