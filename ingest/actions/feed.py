"""Reads the journal in the order of its ids, and misses no change while several sources commit at once.

Ids are drawn in one order and committed in another, so a reader must stop short of any id that may still commit.
Before a writer draws ids, it takes a shared advisory lock whose key holds the last id drawn so far. The lock blocks
nobody: it only shows in `pg_locks` until the transaction ends.
"""

import re
from dataclasses import dataclass
from datetime import UTC
from hashlib import sha256

from django.db import connection
from django.db.models import QuerySet

from ingest.actions.errors import ActionError
from ingest.models.changes import Change
from ingest.scope import unscoped

START = "0"  # The cursor before the first change.
_CURSOR = re.compile(r"([1-9][0-9]{0,17})-[0-9a-f]{12}")
_SEQUENCE = "ingest_change_id_seq"
_LAST_DRAWN = f"SELECT last_value - (NOT is_called)::int FROM {_SEQUENCE}"
_ID_BITS = 48
_LOCK_PREFIX = 0x5243 << _ID_BITS
_LOWEST_LOCK = f"""
    SELECT min((classid::bigint << 32 | objid::bigint) - {_LOCK_PREFIX}) FROM pg_locks
    WHERE locktype = 'advisory' AND mode = 'ShareLock' AND objsubid = 1 AND pid <> pg_backend_pid()
        AND classid::bigint >> {_ID_BITS - 32} = {_LOCK_PREFIX >> _ID_BITS}
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class UndoneCursorError(ActionError):
    """The cursor's change is not in this database's history."""


@dataclass(frozen=True)
class Page:
    changes: list[Change]
    cursor: str
    more: bool


def reserve_ids(count: int) -> list[int]:
    """Rising ids for new changes. Call it in the transaction that inserts them."""
    if not connection.in_atomic_block:
        raise RuntimeError("Ids of changes are reserved inside the transaction that writes them.")
    if not count:
        return []
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_xact_lock_shared({_LOCK_PREFIX} + ({_LAST_DRAWN}))")
        cursor.execute(f"SELECT nextval('{_SEQUENCE}') FROM generate_series(1, %s)", [count])
        return sorted(row[0] for row in cursor.fetchall())


def horizon() -> int:
    """The id up to which every change is either visible to the next statement or rolled back."""
    with connection.cursor() as cursor:
        # In this order: whoever drew an id up to `drawn` had taken its lock before, so it shows unless it has ended.
        cursor.execute(_LAST_DRAWN)
        (drawn,) = cursor.fetchone()
        cursor.execute(_LOWEST_LOCK)
        (locked,) = cursor.fetchone()
    return drawn if locked is None else min(drawn, locked)


def read(changes: QuerySet[Change], after: str, limit: int) -> Page:
    """The oldest of `changes` that come after a cursor."""
    found = list(changes.filter(pk__gt=_position(after), pk__lte=horizon()).order_by("pk")[: limit + 1])
    page = found[:limit]
    return Page(page, cursor_of(page[-1]) if page else after, len(found) > limit)


def cursor_of(change: Change) -> str:
    """After a restore the same id is given again, even to the same key, but not at the same time."""
    digest = sha256(f"{change.key} {change.recorded_at.astimezone(UTC).isoformat()}".encode()).hexdigest()
    return f"{change.pk}-{digest[:12]}"


@unscoped()
def _position(cursor: str) -> int:
    if cursor == START:
        return 0
    if not (match := _CURSOR.fullmatch(cursor)):
        raise ActionError("after: This is not a cursor. Give the `cursor` of an earlier answer, or leave it out.")
    change = Change.objects.filter(pk=match[1]).only("key", "recorded_at").first()
    if change is None or cursor_of(change) != cursor:
        raise UndoneCursorError(
            "after: This cursor is from a history that a restore has undone, or from another installation."
            " Read again from the start, and skip the keys that you have already posted."
        )
    return change.pk
