from collections.abc import Iterable
from contextlib import nullcontext
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ingest.actions.reprocessing.scheduling import exclusively, take_back_from
from ingest.models import bulk
from ingest.models.changes import Change
from ingest.models.runs import OF_CHANGES, OF_EVENTS, WAITING, Handler, Run, RunStatus
from ingest.rules.changes import ChangeType, Origin
from ingest.rules.handling import Definition, Subject

RETIRED = "The handler was retired before this run ended."
MOVED = {  # By what the handler takes now.
    Subject.CHANGES: "The handler takes changes now, and this run is of an event. Run it on older changes instead.",
    Subject.EVENTS: "The handler takes events now, and this run is of a change. Run it on older events instead.",
}
HANDED_OVER = "The handler takes changes now. The change that this event announced has a run of its own."


@transaction.atomic
def register(definitions: Iterable[Definition]) -> None:
    """From now on these handlers get runs. Those that are registered and not named here stay."""
    handlers = [
        Handler(**vars(one) | {"patterns": list(one.patterns)})
        for one in sorted(definitions, key=lambda one: one.name)  # Workers that start together lock in one order.
    ]
    before = dict(Handler.objects.values_list("name", "subject"))
    moved = [one for one in handlers if before.get(one.name, one.subject) != one.subject]
    with exclusively() if moved else nullcontext():
        Handler.objects.bulk_create(
            handlers,
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["patterns", "retries", "timeout", "subject", "ordered", "retired_at"],
        )
        for handler in moved:
            hand_over(handler)


def hand_over(handler: Handler) -> None:
    """End the waiting runs of a handler that has moved between events and changes. Call it `exclusively`.

    The money that a waiting event announced is not lost: its change, which has the same key, gets a run instead.
    """
    take_back_from(handler)
    if handler.subject == Subject.EVENTS:
        fail(handler.runs.filter(WAITING & OF_CHANGES), MOVED[Subject.EVENTS], timezone.now())
        return
    waiting, now = handler.runs.filter(WAITING & OF_EVENTS), timezone.now()
    announced = Change.objects.filter(key__any=waiting.values("event__movement_key")).exclude(origin=Origin.MIGRATION)
    changes = announced.filter(type__in=[type for type in ChangeType if handler.matches(type)])
    rows = [
        {"change_id": pk, "handler_id": handler.pk, "source_id": source_id, "due_at": now, "created_at": now}
        for pk, source_id in changes.order_by("pk").values_list("pk", "source")
    ]
    bulk.insert(Run, rows, "DO NOTHING")
    fail(waiting.filter(event__movement_key__any=changes.values("key")), HANDED_OVER, now, handled=True)
    fail(waiting, MOVED[Subject.CHANGES], now)


def fail(runs: QuerySet[Run], why: str, now: datetime, handled: bool = False) -> int:
    ended = {"status": RunStatus.FAILED, "finished_at": now, "due_at": None, "held": None}
    return runs.update(**ended, error=why, cause=why, handled_at=now if handled else None)


def end_retired() -> None:
    """Fail the runs that were being created just as their handler was retired, or they would be pending for ever."""
    if retired := list(Handler.objects.exclude(retired_at=None).values_list("pk", flat=True)):
        fail(Run.objects.filter(WAITING, handler__in=retired, rerun=False), RETIRED, timezone.now())
