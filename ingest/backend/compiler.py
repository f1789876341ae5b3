"""Adds the scope's condition to each table that the ORM reads, joins, updates or deletes from."""

from typing import Any

from django.core.exceptions import FullResultSet
from django.db.backends.postgresql import compiler as plain
from django.db.models.sql.datastructures import BaseTable, Join

from ingest import scope

MARK = "/* in scope */"

SQLAggregateCompiler = plain.SQLAggregateCompiler  # Its only table is a subquery.
SQLInsertCompiler = plain.SQLInsertCompiler


def _condition(compiler: Any, table: str, alias: str) -> str | None:
    sources, model = scope.current(), scope.models_by_table().get(table)
    if sources is None or model is None:
        return None
    test = scope.condition(model, compiler.quote_name_unless_alias(alias), sources)
    return test and f"{MARK} {test}"


class SQLCompiler(plain.SQLCompiler):
    def compile(self, node: Any) -> Any:
        sql, params = super().compile(node)
        if isinstance(node, BaseTable | Join) and (test := _condition(self, node.table_name, node.table_alias)):
            # PostgreSQL plans a join to an empty SELECT as it would a WHERE.
            sql += f" AND {test}" if isinstance(node, Join) else f' JOIN (SELECT) "{node.table_alias} scope" ON {test}'
        return sql, params


class Writing(plain.SQLCompiler):
    """A statement that has joins picks its rows in a subquery, which SQLCompiler limits."""

    def compile(self, node: Any) -> Any:
        table = self.query.get_meta().db_table  # type: ignore[union-attr]
        if node is not self.query.where or not (test := _condition(self, table, table)):
            return super().compile(node)
        try:
            sql, params = super().compile(node)
        except FullResultSet:
            return test, []
        return f"({sql}) AND {test}", params


class SQLUpdateCompiler(Writing, plain.SQLUpdateCompiler):
    pass


class SQLDeleteCompiler(Writing, plain.SQLDeleteCompiler):
    pass
