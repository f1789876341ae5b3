"""Paging by key: the last page costs what the first does, and new rows shift nothing."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import DecimalField, F, Field, Func, IntegerField, Model, QuerySet, Value
from django.db.models.lookups import GreaterThan, LessThan
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.actions.personal_values import expect_rows


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous: str | None = None
    next: str | None = None


class Row(Func):
    function = "ROW"
    output_field = Field()


def paginate(rows: QuerySet[Any], sort: str, cursor: str | None, size: int) -> Page:
    """`sort` names a field that is indexed together with the id. Rows where it is null come last."""
    field: Any = rows.model._meta.get_field(sort.removeprefix("-"))
    forward, position = _decode(cursor, field) if cursor else (True, None)
    found: list[Any] = []
    for stretch in _index_ranges(rows, field, sort.startswith("-") == forward, forward, position):
        if len(found) <= size:
            found += stretch[: size + 1 - len(found)]
    more, found = len(found) > size, found[:size]
    if not forward:
        if not more:
            return paginate(rows, sort, None, size)
        found.reverse()
    expect_rows(found)
    return Page(
        found,
        previous=_encode(False, field, found[0]) if found and cursor else None,
        next=_encode(True, field, found[-1]) if more else None,
    )


def _index_ranges(
    rows: QuerySet[Any], field: Any, descending: bool, forward: bool, position: tuple[Any, Any] | None
) -> list[QuerySet[Any]]:
    """The rows beyond a position, as queries that each read one range of the index."""
    key, sign, beyond = field.attname, "-" if descending else "", LessThan if descending else GreaterThan
    if field.primary_key:
        rows = rows.order_by(f"{sign}pk")
        return [rows.filter(beyond(F("pk"), position[1])) if position else rows]
    rows = rows.order_by(f"{sign}{key}", f"{sign}pk")
    known = rows.filter(**{f"{key}__isnull": False}) if field.null else rows
    unknown = rows.filter(**{f"{key}__isnull": True}) if field.null else rows.none()
    if position is None:
        return [known, unknown]
    value, pk = position
    if value is None:
        unknown = unknown.filter(beyond(F("pk"), pk))
        return [unknown] if forward else [unknown, known]
    known = known.filter(beyond(Row(key, "pk"), Row(Value(value), Value(pk))))
    return [known, unknown] if forward else [known]


def _encode(forward: bool, field: Any, row: Model) -> str:
    return urlsafe_base64_encode(json.dumps([forward, getattr(row, field.attname), row.pk], default=str).encode())


def _decode(cursor: str, field: Any) -> tuple[bool, tuple[Any, Any]]:
    try:
        forward, value, pk = json.loads(urlsafe_base64_decode(cursor))
        if pk is None or b"\0" in str(value).encode():
            raise ValueError(cursor)
        return bool(forward), (_storable(field, value), _storable(field.model._meta.pk, pk))
    except (ValueError, TypeError, OverflowError, RecursionError, ValidationError):
        raise ActionError(_("This link to a page of the list is damaged. Start again from the first page.")) from None


def _storable(field: Any, value: Any) -> Any:
    """Raises ValidationError or OverflowError for a value that the column could not hold."""
    field = field.target_field if field.is_relation else field
    value = field.to_python(value)
    if isinstance(field, DecimalField | IntegerField):
        field.run_validators(value)
    return value.astimezone(UTC) if isinstance(value, datetime) else value
