"""The rows that a list has filtered, as a file."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from dashboard.common.access import actor
from dashboard.common.download import download
from dashboard.common.writers import Sheet
from ingest.actions import audit
from ingest.rules.masking import mask_text

OUR_WORDS = {"id", "payment_id", "source", "status", "kind", "direction", "state", "dispute", "flags"}


def export_list(request: HttpRequest, name: str, found: QuerySet[Any], fields: list[str]) -> StreamingHttpResponse:
    columns = [field.removesuffix("__name") for field in fields]
    rows = _rows(found.values_list(*fields), timezone.get_current_timezone())
    response = download(request, f"{name}s", Sheet(f"{name}s".title(), columns, rows, OUR_WORDS))
    filters = {key: mask_text(str(value)) for key, value in request.GET.items() if value and key != "q"}
    audit.record(actor(request), f"{name}.export", filters=filters)
    return response


def _rows(found: QuerySet[Any, Any], zone: tzinfo) -> Iterator[list[Any]]:
    for row in found.iterator():
        yield [_cell(value, zone) for value in row]


def _cell(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(zone)
    if isinstance(value, list):
        return " ".join(value)
    return str(value) if isinstance(value, int) else value  # The only integers are ids, which are text.
