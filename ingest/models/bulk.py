"""Many rows or values in one parameter. `bulk_create` and `__in` spend most of their time building SQL."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Exists, Field, ForeignObject, Lookup, Model
from django.db.models.sql import Query

Rows = Sequence[Mapping[str, Any]]  # By column name, the same in every row. Other columns take their db_default.


@Field.register_lookup
@ForeignObject.register_lookup
class AnyOf(Lookup):
    """`field__any=values` is `field__in=values`, for plain numbers, texts and UUIDs.

    A queryset is read first, and so is never joined: see `ExistsByRow`.
    """

    lookup_name = "any"
    prepare_rhs = False

    def get_prep_lookup(self) -> Any:
        return self.rhs

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.rhs:
            raise EmptyResultSet
        column, params = self.process_lhs(compiler, connection)
        if isinstance(self.rhs, Query):
            rows, more = compiler.compile(self.rhs)
            return f"{column} = ANY(ARRAY{rows})", [*params, *more]
        values = ",".join('"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"' for value in self.rhs)
        # In a subquery, the planner cannot count them. With no statistics, it would take 200 for the whole table.
        array = self.lhs.output_field.cast_db_type(connection).partition("(")[0] + "[]"
        return f"{column} = ANY((SELECT %s::{array})::{array})", [*params, "{" + values + "}"]


@Field.register_lookup
class NotEqual(Lookup):
    """`field__ne=value` leaves nulls out, as SQL does. `exclude(field=value)` keeps them."""

    lookup_name = "ne"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, params = self.process_lhs(compiler, connection)
        value, more = self.process_rhs(compiler, connection)
        return f"{column} <> {value}", [*params, *more]


class ExistsByRow(Exists):
    """One look-up for each outer row, never a join.

    Statistics know nothing of rows that have only just come in bulk, and a join planned for one of them compares
    each with each.
    """

    template = "EXISTS(%(subquery)s OFFSET 0)"


def next_ids(model: type[Model], count: int) -> list[int]:
    if not count:
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass)) FROM generate_series(1, %s)",
            [model._meta.db_table, count],
        )
        return [row[0] for row in cursor.fetchall()]


def insert(model: type[Model], rows: Rows, on_conflict: str = "") -> None:
    """`on_conflict` is SQL, in which `stored` is the row that was there."""
    if rows:
        table, columns = model._meta.db_table, _listed(rows[0])
        _execute(
            f"INSERT INTO {table} AS stored ({columns})"
            f" SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
            + (f" ON CONFLICT {on_conflict}" if on_conflict else ""),
            rows,
        )


def upsert(model: type[Model], rows: Rows) -> None:
    """Insert whole rows, or update those whose primary key is there and whose values differ."""
    if rows:
        stored, new = _listed(rows[0], "stored."), _listed(rows[0], "excluded.")
        change = f"SET ({_listed(rows[0])}) = ROW({new}) WHERE ({stored}) IS DISTINCT FROM ({new})"
        insert(model, rows, f"({model._meta.pk.column}) DO UPDATE {change}")


def update(model: type[Model], rows: Rows) -> None:
    """Set some columns of the rows with these `id`s."""
    if rows:
        table = model._meta.db_table
        _execute(
            f"UPDATE {table} AS stored SET ({_listed(rows[0])}) = ROW({_listed(rows[0], 'new.')})"
            f" FROM json_populate_recordset(NULL::{table}, %s) AS new"
            " WHERE stored.id = new.id AND stored.id = ANY(%s)",
            rows,
            [row["id"] for row in rows],
        )


def _listed(row: Mapping[str, Any], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column}"' for column in row)


def _execute(sql: str, rows: Rows, *more: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, [orjson.dumps(rows, str, orjson.OPT_NON_STR_KEYS).decode(), *more])
