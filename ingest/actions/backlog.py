"""How much work is waiting, and since when."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import connection

# One statement, so that a delivery that is turning into runs is counted as one or the other.
_MEASURE = """
SELECT NULL, count(*), 0, 0, (
    SELECT received_at FROM ingest_delivery WHERE id = (SELECT min(delivery_id) FROM ingest_unread)
) FROM ingest_unread
UNION ALL
SELECT handler.name, due.count, running.count, due.later, least(due.oldest, running.oldest)
FROM ingest_handler handler, LATERAL (
    SELECT count(*) FILTER (WHERE due_at <= moment), count(*) FILTER (WHERE due_at > moment) AS later,
           min(due_at) FILTER (WHERE due_at <= moment) AS oldest
    FROM ingest_run, LATERAL (
        -- A run made since `now` was read is due as well.
        SELECT CASE WHEN status = 'pending' AND NOT rerun AND held IS NULL THEN 'infinity'
                    ELSE greatest(%(now)s, now()) END
    ) AS clock(moment)
    WHERE handler_id = handler.id AND status IN ('pending', 'retrying')
) due, LATERAL (
    SELECT count(*), min(started_at) AS oldest FROM ingest_run WHERE handler_id = handler.id AND status = 'running'
) running
WHERE handler.retired_at IS NULL
"""


@dataclass(frozen=True)
class HandlerBacklog:
    due: int  # Also while it is paused, or no worker has it.
    running: int
    later: int  # Waiting for a retry's time, or held behind one. These are not part of the backlog.
    oldest_at: datetime | None


@dataclass(frozen=True)
class Backlog:
    unread: int
    oldest_unread_at: datetime | None
    handlers: dict[str, HandlerBacklog]  # By name, for all that are not retired.
    at: datetime

    @property
    def due(self) -> int:
        return sum(one.due for one in self.handlers.values())

    @property
    def running(self) -> int:
        return sum(one.running for one in self.handlers.values())

    @property
    def total(self) -> int:
        return self.unread + self.due + self.running

    @property
    def oldest_at(self) -> datetime | None:
        return min(
            filter(None, [self.oldest_unread_at, *(one.oldest_at for one in self.handlers.values())]), default=None
        )

    @property
    def age(self) -> timedelta:
        """Of the oldest item; zero if there is none."""
        return max(self.at - (self.oldest_at or self.at), timedelta())


def measure(now: datetime) -> Backlog:
    with connection.cursor() as cursor:
        cursor.execute(_MEASURE, {"now": now})
        rows = {name: rest for name, *rest in cursor.fetchall()}
    unread, _, _, oldest_unread_at = rows.pop(None)
    return Backlog(unread, oldest_unread_at, {name: HandlerBacklog(*rows[name]) for name in sorted(rows)}, now)
