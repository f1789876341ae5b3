from collections.abc import Collection, Sequence
from datetime import datetime

from ingest.actions.waking import RUNS, wake
from ingest.models import bulk
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source
from ingest.rules.handling import Subject


def create_runs(source: Source, events: Sequence[tuple[int, str]], now: datetime) -> None:
    """Give each new event, named by its id and type, a run of every registered handler that wants it."""
    _create(source, Subject.EVENTS, events, now)


def create_change_runs(source: Source, changes: Sequence[tuple[int, str]], now: datetime) -> None:
    """The same for new changes, in the journal's order."""
    _create(source, Subject.CHANGES, changes, now)


def handlers_wanting(types: Collection[str], subject: Subject = Subject.CHANGES) -> list[Handler]:
    """The registered handlers, destinations included, that get a run for any of these types. Paused ones do."""
    handlers = Handler.objects.filter(retired_at=None, subject=subject).order_by("name")
    return [handler for handler in handlers if any(map(handler.matches, types))]


def _create(source: Source, subject: Subject, new: Sequence[tuple[int, str]], now: datetime) -> None:
    if not new:
        return
    types = {type for _, type in new}
    handlers = handlers_wanting(types, subject)
    wanted = {type: [one.pk for one in handlers if one.matches(type)] for type in types}
    column = "event_id" if subject == Subject.EVENTS else "change_id"
    rows = [
        {column: pk, "handler_id": handler_id, "source_id": source.pk, "due_at": now, "created_at": now}
        for pk, type in new
        for handler_id in wanted[type]
    ]
    if rows:
        bulk.insert(Run, rows)
        wake(RUNS)
