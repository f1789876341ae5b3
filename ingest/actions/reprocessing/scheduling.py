"""Hands a reprocessing's runs to the workers a few at a time, and watches how they fare."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from ingest.actions.audit import Actor, record
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.bulk import ExistsByRow
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.reprocessings import Pause, Reprocessing, SelectedRun, Stage, Turn
from ingest.models.runs import UNFINISHED, Handler, Run, RunStatus
from ingest.rules.handling import Subject

# The workers hold at most a window of each handler's runs. It widens with each success among the latest results.
FIRST_WINDOW, WIDENING = 50, 10
WATCHED, TOO_MANY = 100, 50  # It pauses when so many of the latest results are failures.
BURST = timedelta(seconds=2)  # The most of a rate's allowance that is saved up.
PREVIEW_LIFE = timedelta(days=1)
DISCARD_BATCH = 5000


@contextmanager
def exclusively() -> Iterator[None]:
    """A transaction under the one lock for rerunning runs, undoing a rerun, and marking runs as handled."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended('recibo reprocessing', 0))")
        yield


def due_for_step() -> QuerySet[Reprocessing]:
    """The reprocessings that need a step. Retries can last for days, so they call for a step only when they end."""
    ended = ExistsByRow(Run.objects.filter(~UNFINISHED, pk=OuterRef("run")))
    retried = ExistsByRow(SelectedRun.objects.filter(ended, reprocessing=OuterRef("pk"), turn=Turn.RETRYING))
    return Reprocessing.objects.filter(Q(stage=Stage.RUNNING) | Q(released__gt=0) | Q(retried, failed__gt=0))


def step(reprocessing: Reprocessing, now: datetime) -> None:
    """Count the runs that have ended, and release more. The next step is due when some of those have ended."""
    with exclusively():
        reprocessing.refresh_from_db()
        _collect(reprocessing)
        _collect_retries(reprocessing)
        if reprocessing.stage == Stage.RUNNING:
            _pause_or_release(reprocessing, now)
        if not reprocessing.left and reprocessing.stage not in (Stage.CANCELLED, Stage.FINISHED):
            reprocessing.stage, reprocessing.paused_for, reprocessing.finished_at = Stage.FINISHED, None, now
        reprocessing.save()


def take_back(reprocessing: Reprocessing) -> None:
    """Restore the released runs that have not started."""
    released = reprocessing.selected.filter(turn=Turn.RELEASED)
    attempts = dict(released.exclude(run=None).values_list("run", "attempts"))
    pending = Run.objects.filter(pk__any=attempts, status=RunStatus.PENDING).select_for_update(skip_locked=True)
    run_ids = [pk for pk, made in pending.values_list("pk", "attempts") if made == attempts[pk]]
    taken = released.filter(run__in=run_ids)
    restored = [
        {"id": one.run_id, "status": one.status, "finished_at": one.finished_at, "rerun": False}
        | dict.fromkeys(["due_at", "held"])
        for one in taken.exclude(status=None)
    ]
    bulk.update(Run, restored)
    Run.objects.filter(pk__in=run_ids).exclude(pk__in=[row["id"] for row in restored]).delete()
    reprocessing.released -= taken.filter(status=None).update(turn=Turn.WAITING, run=None)
    reprocessing.released -= taken.update(turn=Turn.WAITING)


def take_back_from(handler: Handler) -> None:
    """Undo a handler's unstarted reruns before its waiting runs are failed, so none that had succeeded fails."""
    for reprocessing in Reprocessing.objects.filter(handlers=handler, released__gt=0):
        take_back(reprocessing)
        reprocessing.save()


def held_runs(reprocessing: Reprocessing) -> QuerySet[SelectedRun]:
    """The released runs that wait behind a retrying run of their payment."""
    return reprocessing.selected.filter(turn=Turn.RELEASED, run__held=True, run__due_at__gt=Now())


def _collect(reprocessing: Reprocessing) -> None:
    interrupted = Q(run__status=RunStatus.RETRYING, run__retries_used=0)  # By a worker's stop: not a failure.
    going = Q(run__status__in=[RunStatus.PENDING, RunStatus.RUNNING]) | interrupted
    ended = reprocessing.selected.filter(turn=Turn.RELEASED).exclude(going)
    turns = defaultdict[Turn, list[int]](list)
    results = reprocessing.latest_results
    for pk, status, new_attempts in ended.order_by("event_id", "change_id").values_list(
        "pk", "run__status", F("run__attempts") - F("attempts")
    ):
        if not new_attempts:  # Its handler was retired.
            turns[Turn.SKIPPED].append(pk)
        else:
            turns[Turn(status)].append(pk)
            results += "+" if status == RunStatus.SUCCEEDED else "-"
    reprocessing.latest_results = results[-WATCHED:]
    for turn, pks in turns.items():
        _move(reprocessing, pks, turn)
        reprocessing.released -= len(pks)
        reprocessing.ended_since += len(pks)


def _collect_retries(reprocessing: Reprocessing) -> None:
    retrying = reprocessing.selected.filter(turn=Turn.RETRYING)
    run = Run.objects.filter(pk=OuterRef("run"))
    succeeded = retrying.filter(ExistsByRow(run.filter(status=RunStatus.SUCCEEDED))).update(turn=Turn.SUCCEEDED)
    retrying.filter(ExistsByRow(run.filter(status=RunStatus.FAILED))).update(turn=Turn.FAILED)
    reprocessing.succeeded += succeeded
    reprocessing.failed -= succeeded


def _pause_or_release(reprocessing: Reprocessing, now: datetime) -> None:
    tried = reprocessing.succeeded + reprocessing.failed
    if reprocessing.latest_results.count("-") >= TOO_MANY:
        _pause(reprocessing, Pause.FAILURES)
    elif reprocessing.trial and tried and tried + held_runs(reprocessing).count() >= reprocessing.trial:
        _pause(reprocessing, Pause.TRIAL)
    else:
        _release(reprocessing, now)


def _pause(reprocessing: Reprocessing, why: Pause) -> None:
    if reprocessing.left:
        take_back(reprocessing)
        reprocessing.stage, reprocessing.paused_for = Stage.PAUSED, why
        record(Actor.system(), "reprocessing.pause", reprocessing, cause=why)


def _release(reprocessing: Reprocessing, now: datetime) -> None:
    results, rate = reprocessing.latest_results, reprocessing.rate
    window = FIRST_WINDOW + WIDENING * results.count("+")
    allowed = reprocessing.left
    if reprocessing.trial:
        allowed = reprocessing.trial - reprocessing.succeeded - reprocessing.failed - reprocessing.released
    if rate:
        paced = max(reprocessing.paced_until or now, now - BURST)
        allowed = min(allowed, int((now - paced).total_seconds() * rate // 1) + 1)
        window = min(window, int(rate * BURST.total_seconds()) + 1)
    waiting = reprocessing.selected.filter(turn=Turn.WAITING)
    # Held runs take no room in the window, or one payment could stop all the others.
    in_hand = _by_handler(reprocessing.selected.filter(turn=Turn.RELEASED)) - _by_handler(held_runs(reprocessing))
    handlers = [
        handler
        for handler in reprocessing.handlers.order_by("pk")
        if (handler.retired_at or not handler.paused_at) and waiting.filter(handler=handler).exists()
    ]
    count = 0
    for place, handler in enumerate(handlers):
        share = -((count - allowed) // (len(handlers) - place))  # Of what is still allowed, rounded up.
        if (room := min(share, window - in_hand[handler.pk])) > 0:
            oldest = waiting.filter(handler=handler).order_by("event_id", "change_id")[:room]
            count += _put_back(reprocessing, handler, list(oldest), now)
    if rate:
        reprocessing.paced_until = paced + timedelta(seconds=count / rate)


def _by_handler(selected: QuerySet[SelectedRun]) -> Counter[int]:
    return Counter(dict(selected.values_list("handler").annotate(Count("pk"))))


def _put_back(reprocessing: Reprocessing, handler: Handler, turn: list[SelectedRun], now: datetime) -> int:
    """Make due the runs that are still as the preview found them, and skip the rest. Returns how many are due."""
    events, changes = [one.event_id for one in turn], [one.change_id for one in turn]
    stored = handler.runs.filter(Q(event__in=events) | Q(change__in=changes)).select_for_update()
    found: dict[Any, Any] = {
        row[:2]: row[2:] for row in stored.values_list("event", "change", "status", "attempts", "handled_at")
    }
    unchanged = [
        one
        for one in turn
        if not handler.retired_at
        and handler.subject == (Subject.EVENTS if one.event_id else Subject.CHANGES)
        and found.get((one.event_id, one.change_id), (None, 0, None)) == (one.status, one.attempts, None)
    ]
    due = {"status": RunStatus.PENDING, "rerun": True, "retries_used": 0, "due_at": now, "finished_at": None}
    Run.objects.filter(pk__in=[one.run_id for one in unchanged]).update(**due)
    first = [one for one in unchanged if not one.run_id]
    created = Run.objects.bulk_create(_first_runs(first, handler=handler, created_at=now, **due))
    bulk.update(SelectedRun, [{"id": one.pk, "run_id": run.pk} for one, run in zip(first, created, strict=True)])
    released = {one.pk for one in unchanged}
    _move(reprocessing, list(released), Turn.RELEASED)
    _move(reprocessing, [one.pk for one in turn if one.pk not in released], Turn.SKIPPED)
    wake()
    return len(released)


def _first_runs(selected: list[SelectedRun], **fields: Any) -> Iterator[Run]:
    events = Event.objects.only("source").in_bulk([one.event_id for one in selected])
    changes = Change.objects.only("source").in_bulk([one.change_id for one in selected])
    for one in selected:
        subject = events[one.event_id] if one.event_id else changes[one.change_id]
        yield Run(event_id=one.event_id, change_id=one.change_id, source_id=subject.source_id, **fields)


def _move(reprocessing: Reprocessing, pks: list[int], turn: Turn) -> None:
    moved = SelectedRun.objects.filter(pk__in=pks).update(turn=turn)
    count = Turn.FAILED if turn == Turn.RETRYING else turn
    setattr(reprocessing, count, getattr(reprocessing, count) + moved)


def discard_old_preview(now: datetime) -> bool:
    if not (old := Reprocessing.objects.filter(stage=Stage.PREVIEW, created_at__lt=now - PREVIEW_LIFE).first()):
        return False
    deleted, _ = SelectedRun.objects.filter(pk__in=old.selected.values("pk")[:DISCARD_BATCH]).delete()
    if not deleted:
        old.delete()
    return True
