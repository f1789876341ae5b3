"""Adds the scope's condition to each table that the ORM reads, joins, updates or deletes from."""

from typing import Any

from django.core.exceptions import FullResultSet
from django.db.backends.postgresql import compiler as plain
from django.db.models.expressions import Col
from django.db.models.lookups import Exact
from django.db.models.sql import AND, Query
from django.db.models.sql.datastructures import BaseTable, Join

from ingest import scope

MARK = "/* in scope */"

SQLAggregateCompiler = plain.SQLAggregateCompiler  # Its only table is a subquery.
SQLInsertCompiler = plain.SQLInsertCompiler


def _condition(compiler: Any, table: str, alias: str | None) -> str | None:
    sources, model = scope.current(), scope.models_by_table().get(table)
    if sources is None or model is None:
        return None
    test = scope.condition(model, compiler.quote_name_unless_alias(alias), sources)
    return test and f"{MARK} {test}"


def _hangs_from_outer_row(table: BaseTable, query: Query) -> bool:
    """Whether a subquery finds its rows by the key that scopes them, from an outer row that is itself limited.

    A second test of them would change nothing but the plan: a search by name would read ten times the rows.
    """
    if query.where.connector != AND or query.where.negated:
        return False
    return any(
        isinstance(test, Exact)
        and isinstance(own := test.lhs, Col)
        and isinstance(outer := test.rhs, Col)
        and own.alias == table.table_alias
        and outer.alias not in query.alias_map
        and scope.rule_of(own.target.model) == (own.target.name,)
        and outer.target is getattr(own.target, "target_field", None)
        for test in query.where.children
    )


class SQLCompiler(plain.SQLCompiler):
    def compile(self, node: Any) -> Any:
        sql, params = super().compile(node)
        if isinstance(node, BaseTable | Join) and (test := _condition(self, node.table_name, node.table_alias)):
            if isinstance(node, Join):
                sql += f" AND {test}"
            elif not _hangs_from_outer_row(node, self.query):
                sql += f' JOIN (SELECT) "{node.table_alias} scope" ON {test}'  # It is planned as a WHERE would be.
        return sql, params


class Writing(plain.SQLCompiler):
    """A statement that has joins picks its rows in a subquery, which SQLCompiler limits."""

    def compile(self, node: Any) -> Any:
        table = self.query.get_meta().db_table
        if node is not self.query.where or not (test := _condition(self, table, table)):
            return super().compile(node)
        try:
            sql, params = super().compile(node)  # type: ignore[arg-type]
        except FullResultSet:
            return test, []
        return f"({sql}) AND {test}", params


class SQLUpdateCompiler(Writing, plain.SQLUpdateCompiler):
    pass


class SQLDeleteCompiler(Writing, plain.SQLDeleteCompiler):
    pass
