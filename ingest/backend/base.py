import re
from collections.abc import Callable
from typing import Any

from django.db.backends.postgresql import operations

from ingest import scope
from ingest.backend import compiler, pooling

_TABLE = re.compile(r"\bingest_\w+")
_UNQUOTED_TABLE = re.compile(r'(?<!")\bingest_\w+')  # The ORM quotes every name.
_READS = re.compile(r"\bSELECT\b", re.IGNORECASE)
_WRITES = re.compile(r"""(?<!['"])\b(INSERT|UPDATE|DELETE|MERGE)\b""")  # Not "update" in a comment.


def limit_raw_read(sql: str) -> str:
    """Hides each table of a hand-written SELECT behind a query of the same name, which has only the rows in scope.

    A statement that writes or locks is left as it is, so it must name its rows by ids that were read in scope.
    """
    if (sources := scope.current()) is None:
        return sql
    named = set((_UNQUOTED_TABLE if compiler.MARK in sql else _TABLE).findall(sql))
    known = scope.models_by_table()
    limited = [
        f'{table} AS NOT MATERIALIZED (SELECT * FROM {table} "row" WHERE {test})'
        for table in sorted(named & known.keys())
        if (test := scope.condition(known[table], '"row"', sources))
    ]
    if not limited or not _READS.search(sql) or _WRITES.search(sql):
        return sql
    return f'WITH {", ".join(limited)} SELECT * FROM ({sql}\n) "statement"'


def _execute_in_scope(execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
    return execute(limit_raw_read(sql), *rest)


class DatabaseOperations(operations.DatabaseOperations):
    compiler_module = compiler.__name__


class DatabaseWrapper(pooling.DatabaseWrapper):
    ops_class = DatabaseOperations

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.execute_wrappers.append(_execute_in_scope)
