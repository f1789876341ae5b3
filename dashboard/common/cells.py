"""Renders a table a column at a time, so that what django-tables2 works out for each cell is worked out once."""

import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from typing import Any

from django.urls import reverse
from django.utils.formats import localize
from django.utils.safestring import SafeData
from django_tables2 import A, Table
from django_tables2.columns import BoundColumn
from django_tables2.rows import BoundRow


def cells(table: Table, column: BoundColumn, records: Sequence[Any]) -> Iterator[str]:
    start = f"<td {column.attrs['td'].as_html()}>"
    accessor, wanted = A(column.accessor), _parameters(column.render.__func__)
    if column.link or not wanted <= {"value", "record", "table", "bound_column"}:
        yield from (f"{start}{_html(BoundRow(record, table).get_cell(column.name))}</td>" for record in records)
        return
    labels = dict(getattr(accessor.get_field(records[0]), "flatchoices", ())) if records else {}
    repeated: dict[Any, str] = {}  # By the value, where nothing else of the row counts.
    for record in records:
        value = accessor.resolve(record, quiet=True)
        key = value if type(value) in (str, int) and "record" not in wanted else object()
        if key not in repeated:
            if labels and isinstance(value, str):
                value = str(labels.get(value, value))
            given = {"value": value, "record": record, "table": table, "bound_column": column}
            empty = value in column.column.empty_values
            content = column.default if empty else column.render(**{name: given[name] for name in wanted})
            repeated[key] = f"{start}{_html(content)}</td>"
        yield repeated[key]


def address(route: str, pk: int) -> str:
    """What `reverse` gives for a route that takes a row's id."""
    return str(int(pk)).join(_around_id(route))


@cache
def _around_id(route: str) -> list[str]:
    return reverse(route, args=[0]).rsplit("0", 1)


@cache
def _parameters(render: Any) -> set[str]:
    return set(inspect.signature(render).parameters) - {"self"}


def _html(content: Any) -> str:
    return str(content) if isinstance(content, SafeData) else escape(str(localize(content)))
