from collections.abc import Sequence
from datetime import datetime

from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source


def create_runs(source: Source, events: Sequence[tuple[int, str]], now: datetime) -> None:
    """Give each new event, named by its id and type, a run of every registered handler that wants it."""
    if not events:
        return
    handlers = list(Handler.objects.filter(retired_at=None))
    wanted = {kind: [one.pk for one in handlers if one.matches(kind)] for kind in {kind for _, kind in events}}
    rows = [
        {"event_id": event_id, "handler_id": handler_id, "source_id": source.pk, "due_at": now, "created_at": now}
        for event_id, kind in events
        for handler_id in wanted[kind]
    ]
    if rows:
        bulk.insert(Run, rows)
        wake()
