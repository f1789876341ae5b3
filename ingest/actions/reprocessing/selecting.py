"""Freezes a selection inside the database, so that its size costs no memory and later failures stay out of it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import BigIntegerField, DateTimeField, F, IntegerField, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.actions.reprocessing import preview
from ingest.models.bulk import ExistsByRow
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing, SelectedRun, Stage, Turn
from ingest.models.runs import GIVEN_UP, OF_CHANGES, OF_EVENTS, UNFINISHED, Handler, Run, RunStatus
from ingest.rules.handling import Subject
from ingest.rules.origins import Origin
from ingest.scope import unscoped

MOST_COUNTED = 10_000  # Of the runs that are left out for one reason. Nearly all runs ever made have succeeded.


def select_runs(runs: QuerySet[Run], selection: Mapping[str, Any], now: datetime) -> Reprocessing:
    """`selection` is the filter that gave `runs`. Succeeded ones stay out unless it names their status."""
    succeeded = Q(status=RunStatus.SUCCEEDED)
    by_name = selection.get("status") == RunStatus.SUCCEEDED
    wanted = GIVEN_UP | succeeded if by_name else GIVEN_UP
    retired = Q(handler__in=Handler.objects.exclude(retired_at=None))
    of_changes = Q(handler__in=Handler.objects.filter(subject=Subject.CHANGES))
    moved = ~retired & (OF_EVENTS & of_changes | OF_CHANGES & ~of_changes)
    taken = _taken(Q(event=OuterRef("event")) | Q(change=OuterRef("change")), OuterRef("handler"))
    left_out = {
        "succeeded": Q(pk__in=[]) if by_name else succeeded,
        "unfinished": UNFINISHED,
        "handled": Q(status=RunStatus.FAILED, handled_at__isnull=False),
        "retired": wanted & retired,
        "moved": wanted & moved,
        "taken": wanted & ~retired & ~moved & taken,
    }
    rows = runs.filter(wanted & ~retired & ~moved & ~taken)
    counts = {why: runs.filter(test)[: MOST_COUNTED + 1].count() for why, test in left_out.items()}
    columns = ("event", "change", "handler", "pk", "status", "attempts", "finished_at")
    return _freeze(rows.values_list(*columns), selection, counts, now)


def select_older(
    handler: Handler, older: QuerySet[Event] | QuerySet[Change], selection: Mapping[str, Any], now: datetime
) -> Reprocessing:
    """Those of the events or changes that the handler wants and has no run of, since they came before it did."""
    if handler.retired_at:
        raise ActionError(_("%(handler)s is retired, so it runs on nothing.") % {"handler": handler})
    types = [kind for kind in older.order_by().values_list("type", flat=True).distinct() if handler.matches(kind)]
    no_id, no_text, no_time = (Cast(Value(None), field) for field in (IntegerField(), TextField(), DateTimeField()))
    ids: list[Any]
    if older.model is Event:
        same_subject, ids = Q(event=OuterRef("pk")), [F("pk"), no_id]
        why, barred = "not_webhooks", Q(origin__isnull=False)
    else:
        same_subject, ids = Q(change=OuterRef("pk")), [no_id, F("pk")]
        why, barred = "imported", Q(pk__in=[]) if selection.get("imported") else _imported()
    lacking = older.filter(~ExistsByRow(handler.runs.filter(same_subject)), type__any=types).exclude(type="")
    left_out = {why: lacking.filter(barred)[: MOST_COUNTED + 1].count()}
    lacking = lacking.exclude(barred)
    taken = _taken(same_subject, handler)
    rows = lacking.filter(~taken).values_list(
        *ids, Value(handler.pk), Cast(Value(None), BigIntegerField()), no_text, Value(0), no_time
    )
    left_out["taken"] = lacking.filter(taken).count()
    return _freeze(rows, {**selection, "handler": handler.name}, left_out, now)


def _imported() -> Q:
    """Imported changes, and what a rebuild posted for a payment that is known from an import alone."""
    heard = Event.objects.filter(Q(origin=Origin.WEBHOOK) | Q(origin__ne=Origin.IMPORT), payment=OuterRef("payment"))
    imported = Event.objects.filter(payment=OuterRef("payment"), origin=Origin.IMPORT)
    return Q(origin=Origin.IMPORT) | Q(ExistsByRow(imported), ~ExistsByRow(heard), origin=Origin.REBUILD)


@unscoped()
def _taken(same_subject: Q, handler: Any) -> Q:
    """Matches runs that wait in a running reprocessing. Those of a paused one may be selected again."""
    running = list(Reprocessing.objects.filter(stage=Stage.RUNNING).values_list("pk", flat=True))
    if not running:
        return Q(pk__in=[])
    # The sum keeps this off the index of a reprocessing's runs, which would be read whole for each run.
    waiting = SelectedRun.objects.alias(of=F("reprocessing") + 0).filter(of__in=running, turn=Turn.WAITING)
    return Q(ExistsByRow(waiting.filter(same_subject, handler=handler)))


@transaction.atomic
def _freeze(
    rows: QuerySet[Any, Any], selection: Mapping[str, Any], left_out: dict[str, int], now: datetime
) -> Reprocessing:
    reprocessing = Reprocessing.objects.create(selection=dict(selection), created_at=now)
    sql, parameters = rows.order_by().query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO ingest_selectedrun (reprocessing_id, event_id, change_id, handler_id, run_id, status,"
            f" attempts, finished_at) SELECT %s, * FROM ({sql}) AS chosen",
            [reprocessing.pk, *parameters],
        )
        reprocessing.total = cursor.rowcount
    reprocessing.handlers.set(reprocessing.selected.values_list("handler", flat=True).distinct())
    reprocessing.preview = preview.describe(reprocessing, left_out)
    reprocessing.save()
    return reprocessing
