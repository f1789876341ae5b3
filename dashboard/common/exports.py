"""The rows that a list has filtered, as a file."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.common.access import actor
from dashboard.common.download import File
from dashboard.common.tables import Table
from dashboard.common.writers import Sheet
from ingest.actions import audit
from ingest.rules.masking import mask_text
from ingest.rules.totals import RunningTotals

UNMASKED = {"id", "payment_id", "corrects", "key", "source", "status", "kind", "direction", "state", "dispute", "flags"}


def sorted_as_page(request: HttpRequest, found: QuerySet[Any], table: type[Table]) -> QuerySet[Any]:
    """In the order that `?sort=` gives the page. With none, the rows keep their order."""
    if not request.GET.get("sort"):
        return found
    sort = table.sort_by(request.GET["sort"])
    field = found.model._meta.get_field(sort.removeprefix("-"))
    key, last = F(field.attname), field.null or None
    falling = sort.startswith("-")
    return found.order_by(key.desc(nulls_last=last), "-pk") if falling else found.order_by(key.asc(), "pk")


def list_file(request: HttpRequest, name: str, found: QuerySet[Any], sheet: Sheet) -> File:
    def record() -> None:
        filters = {key: mask_text(str(value)) for key, value in request.GET.items() if value and key != "q"}
        audit.record(actor(request), f"{name}.export", filters=filters)

    return File(f"{name}s", [sheet], record, found)


def list_sheet(
    name: str, found: QuerySet[Any], fields: Sequence[str], totalled: Sequence[str] = (), **words: Mapping[str, Any]
) -> Sheet:
    """`totalled` names the columns that are added up, by currency, at the foot of a readable export."""
    columns = [field.removesuffix("__name") for field in fields]
    totals = RunningTotals(totalled)

    def rows(zone: tzinfo) -> Iterator[list[Any]]:
        for row in found.values_list(*fields).iterator():
            if totalled:
                totals.add(dict(zip(columns, row, strict=True)))
            yield [_cell(value, zone) for value in row]

    footer = _footer(columns[0], totals, translation.get_language())
    return Sheet(name, columns, rows(timezone.get_current_timezone()), UNMASKED, words, footer)


def _footer(first: str, totals: RunningTotals, language: str | None) -> Iterator[dict[str, Any]]:
    with translation.override(language):
        lines = [{first: _("Total"), "currency": currency, **sums} for currency, sums in sorted(totals.sums.items())]
        if totals.unknown:
            text = ngettext(
                "%(count)s payment is in no total, because its net is not known.",
                "%(count)s payments are in no total, because their net is not known.",
                totals.unknown,
            )
            lines.append({first: text % {"count": totals.unknown}})
        if totals.mirrors:
            lines.append({first: _("Card and ledger payments mirror others, and are in no total.")})
    yield from lines


def _cell(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(zone)
    if isinstance(value, list):
        return " ".join(value)
    return str(value) if isinstance(value, int | UUID) else value  # The only integers are ids, which are text.
