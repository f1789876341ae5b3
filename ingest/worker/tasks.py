"""The work that needs only PostgreSQL, and so goes on while Redis is away. A new task is one entry in GROUPS."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from threading import Event
from typing import Any

from django.conf import settings
from django.utils import timezone

from ingest.actions import attention, books, exports, inbox, notifications, quarantine
from ingest.actions.lookups import automatic
from ingest.actions.privacy import erasing, retention
from ingest.actions.reconciliation.uploads import forget_files
from ingest.actions.reprocessing.scheduling import discard_old_preview
from ingest.actions.waking import DELIVERIES
from ingest.providers import PROVIDERS
from ingest.worker.listening import OUTAGES, Listener, limit_silence, outlasting_postgresql

logger = logging.getLogger(__name__)

# In seconds: for each delivery of the last batch, and at most.
GATHER_EACH = 0.004
GATHER_MOST = 0.4


@dataclass(frozen=True)
class Task:
    step: Callable[[datetime], object]  # Does a little, and gives a true value if more is waiting.
    every: float  # Seconds. It also runs when its process starts.
    notified: float | None = None  # The fewest seconds between steps on notifications. Such a task needs its own group.
    silence: float = 20  # See `limit_silence`.
    topic: str = ""  # Of the notifications that it hears, besides those for all.
    pause: Callable[[Any], float] = lambda more: 0  # Seconds from the start of a step that gave this to the next.


def _gathering(read: int) -> float:
    """A batch costs as much as fifty deliveries before it has read one, so under load the next is left to fill."""
    return 0 if read >= inbox.BATCH else min(read * GATHER_EACH, GATHER_MOST)


def read_built_in(now: datetime) -> int:
    return inbox.read_unread(now, isolated=False)


def read_plug_ins(now: datetime) -> int:
    """In a process of its own, so that one that hangs costs the built-in providers no time."""
    return inbox.read_unread(now, isolated=True)


# Each group has a process, in which its tasks take turns.
GROUPS = {
    "inbox": [Task(read_built_in, every=2, notified=0.005, topic=DELIVERIES, pause=_gathering)],
    "checks": [
        Task(attention.check, every=15),
        Task(notifications.send, every=15, silence=0),
        Task(quarantine.expire, every=15),
        Task(books.check_daily, every=60),
        Task(discard_old_preview, every=60),
        Task(forget_files, every=60),
        Task(automatic.ask_what_is_due, every=15),
        Task(automatic.forget_old, every=600),
        Task(exports.expire, every=60),
        Task(erasing.resume, every=15),
        Task(retention.erase_old, every=15),
    ],
}
if any(provider.isolated for provider in PROVIDERS.values()):
    GROUPS["plug-ins"] = [replace(GROUPS["inbox"][0], step=read_plug_ins)]


def serve(group: str, tasks: Sequence[Task], stopping: Event) -> None:
    listener, scale = Listener(stopping, tasks[0].topic), settings.RECIBO_TIME_SCALE
    earliest = time.monotonic()  # For a step on a notification.
    due = dict.fromkeys(tasks, earliest)
    while not stopping.is_set():
        task = min(tasks, key=due.__getitem__)
        with outlasting_postgresql(f"The {group} process"):
            if task.notified is None:
                stopping.wait(due[task] - time.monotonic())
            else:
                stopping.wait(min(due[task], earliest) - time.monotonic())
                listener.wait(due[task])
            started = time.monotonic()
            due[task], earliest = started + task.every * scale, started + (task.notified or 0) * scale
            if not stopping.is_set() and (more := _step(task)):
                due[task] = earliest = max(time.monotonic(), started + task.pause(more) * scale)


def _step(task: Task) -> object:
    limit_silence(task.silence)
    try:
        return task.step(timezone.now())
    except OUTAGES:
        raise
    except Exception:  # A fault in one task must not stop the others of its group.
        logger.exception("A task failed.", extra={"task": task.step.__qualname__})
        return False
