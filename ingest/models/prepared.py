"""Statements that run hundreds of times a second, where planning would take longer than running."""

from collections.abc import Sequence
from hashlib import sha256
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
        definition = f"({', '.join(types)}) AS {sql}"
        name += f"_{sha256(definition.encode()).hexdigest()[:8]}"  # Two versions may share a pooler's connections.
        self.preparation = (
            f"DO $once$ BEGIN IF NOT EXISTS (SELECT FROM pg_prepared_statements WHERE name = '{name}') THEN"
            f" EXECUTE $statement$ PREPARE {name} {definition} $statement$; END IF; END $once$;"
        ).replace("%", "%%")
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
            # Through a pooler any call may reach a server connection that has not prepared it yet.
            preparation = "" if connection.connection in self.connections else self.preparation
            cursor.execute(f"{preparation} {INDEXES_ONLY} {self.first} {statement}", values)
            if preparation and not connection.pooled:  # type: ignore[attr-defined]
                self.connections.add(connection.connection)
            while cursor.nextset():
                pass
            return cursor.fetchall()
