"""What PostgreSQL's planner is told."""

from typing import Any

from django.db import connection, transaction
from django.db.models import Model, QuerySet


def read_in_index_order(rows: QuerySet[Any, Any]) -> list[Any]:
    """Read ordered rows from the index that has their order, even if PostgreSQL would rather find and sort them."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off")
        found = list(rows)
        transaction.set_rollback(True)  # Or the settings would last through an outer transaction.
    return found


def stored_values(model: type[Model], column: str, most: int = 1000) -> list[str]:
    """The distinct values of a column that leads an index, at one probe each. DISTINCT would read every row."""
    table, column = map(connection.ops.quote_name, (model._meta.db_table, column))
    loose_index_scan = f"""
        WITH RECURSIVE found (value) AS (
            SELECT min({column}) FROM {table}
            UNION ALL
            SELECT (SELECT min({column}) FROM {table} WHERE {column} > value) FROM found WHERE value IS NOT NULL
        )
        SELECT value FROM found WHERE value IS NOT NULL LIMIT %s
    """
    with connection.cursor() as cursor:
        cursor.execute(loose_index_scan, [most])
        return [value for (value,) in cursor]
