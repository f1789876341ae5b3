"""The sources that the present request or job may see, and how each table's rows belong to sources.

`ingest.backend` adds the `condition` of each table to every statement, so no query has to ask for it.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.postgres.fields import ArrayField
from django.db import models

Scope = list[int] | None  # The ids of sources. None is every source, also those that are added later.

# A model's `scoped_by` is one of these two, or names the fields that lead to its sources. All must be in scope.
SHARED = "shared"  # It holds nothing of any one source.
HIDDEN = "hidden"  # Only those who have every source see it.

_current: ContextVar[Scope] = ContextVar("scope", default=None)


def current() -> Scope:
    return _current.get()


@contextmanager
def limited_to(scope: Scope) -> Iterator[None]:
    before = _current.set(scope)
    try:
        yield
    finally:
        _current.reset(before)


@contextmanager
def unscoped() -> Iterator[None]:
    """For work that would go wrong on a part of the rows. What it reads of other sources must not be shown."""
    with limited_to(None):
        yield


def covers(wide: Scope, narrow: Scope) -> bool:
    return wide is None or (narrow is not None and set(narrow) <= set(wide))


def common_to(one: Scope, other: Scope) -> Scope:
    if one is None or other is None:
        return other if one is None else one
    return sorted(set(one) & set(other))


def scope_field() -> Any:
    """A row's own scope, which by default is that of whoever makes it. Name the field `scope`."""
    return ArrayField(models.BigIntegerField(), null=True, blank=True, default=current)


@cache
def rule_of(model: type[models.Model]) -> tuple[str, ...]:
    """The model's `scoped_by`, which by default is its field `source` or `scope`. Empty if nothing says."""
    if model._meta.app_label != "ingest":
        return (SHARED,)
    if declared := getattr(model, "scoped_by", None):
        return (declared,) if isinstance(declared, str) else declared
    names = [field.name for field in model._meta.fields]
    found = tuple(name for name in ("source", "scope") if name in names)
    return found[:1] or ((names[1],) if model._meta.auto_created else ())


@cache
def models_by_table() -> dict[str, type[models.Model]]:
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def condition(model: type[models.Model], alias: str, sources: Collection[int]) -> str | None:
    """SQL that holds for the rows of `alias` that are in scope. None if all are."""
    rule = rule_of(model)
    if rule == (SHARED,):
        return None
    if rule in ((), (HIDDEN,)) or not sources:
        return "FALSE"
    fields: list[Any] = [model._meta.get_field(name) for name in rule]
    tests = [_leads_into(field, alias, sources) for field in fields]
    if len(fields) == 1:
        return tests[0]
    # Of several keys, such as a run's event and its change, a row need not have each.
    columns = [f'{alias}."{field.column}"' for field in fields]
    each = [
        f"({column} IS NULL OR {test})" if field.null else test
        for field, column, test in zip(fields, columns, tests, strict=True)
    ]
    return " AND ".join([*each, f"num_nonnulls({', '.join(columns)}) > 0"])


def _leads_into(field: Any, alias: str, sources: Collection[int]) -> str:
    ids = ", ".join(str(int(pk)) for pk in sources)
    inner = f'"in_{field.model._meta.model_name}_{field.name}"'
    if field.many_to_many:
        own = f'{inner}."{field.m2m_column_name()}" = {alias}."{field.model._meta.pk.column}"'
        outside = f'{inner}."{field.m2m_reverse_name()}" NOT IN ({ids})'
        return f'NOT EXISTS (SELECT FROM "{field.m2m_db_table()}" {inner} WHERE {own} AND {outside})'
    column = f'{alias}."{field.column}"'
    if isinstance(field, ArrayField):
        return f"{column} <@ ARRAY[{ids}]::bigint[]"
    if _is_source_id(field):
        return f"{column} IN ({ids})"
    parent = field.related_model
    test = condition(parent, inner, sources) or "TRUE"
    same = f'{inner}."{field.target_field.column}" = {column}'
    return f'EXISTS (SELECT FROM "{parent._meta.db_table}" {inner} WHERE {same} AND {test})'


def _is_source_id(field: Any) -> bool:
    return bool((field.related_model or field.model)._meta.model_name == "source")


def scope_of(row: models.Model) -> Scope:
    """The narrowest scope in which a row is seen. For a shared row with no scope of its own, the present scope."""
    rule = rule_of(row._meta.model)
    if rule == (SHARED,):
        return getattr(row, "scope", current())
    if rule in ((), (HIDDEN,)):
        return None
    found: set[int] = set()
    for name in rule:
        field: Any = row._meta.get_field(name)
        if field.many_to_many:
            found.update(getattr(row, name).values_list("pk", flat=True))
        elif (value := getattr(row, field.attname)) is None:
            continue
        elif isinstance(field, ArrayField):
            found.update(value)
        elif _is_source_id(field):
            found.add(value)
        elif (further := scope_of(getattr(row, name))) is None:
            return None
        else:
            found.update(further)
    return sorted(found) or None
