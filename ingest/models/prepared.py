"""Statements that run hundreds of times a second, where planning would take longer than running."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from django.db import connection

# The plan outlives the statistics it was made with, which on a new installation say that every table is empty.
INDEXES_ONLY = (
    "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;"
    " SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;"
    " SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"
)


class Prepared:
    """It runs in one round trip, so a frozen client never holds its locks. `first` is SQL to run before it."""

    def __init__(self, name: str, types: Sequence[str], sql: str, first: str = "") -> None:
        self.preparation = f"PREPARE {name} ({', '.join(types)}) AS {sql}"
        self.execution = f"EXECUTE {name} ({', '.join(['%s'] * len(types))})"
        self.first = first
        self.connections: WeakSet[Any] = WeakSet()

    def __call__(self, *values: Any) -> list[tuple[Any, ...]]:
        return self._run(self.execution, values)

    def explain(self, *values: Any) -> dict[str, Any]:
        """Run it, and give its plan with the rows and pages that each step took."""
        return self._run(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {self.execution}", values)[0][0][0]["Plan"]

    def _run(self, statement: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            if connection.connection not in self.connections:
                cursor.execute(self.preparation)
                self.connections.add(connection.connection)
            cursor.execute(f"{INDEXES_ONLY} {self.first} {statement}", values)
            while cursor.nextset():
                pass
            return cursor.fetchall()
