"""A file of rows, and the answers that carry one."""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from asgiref.sync import sync_to_async
from django.core.exceptions import BadRequest
from django.core.handlers.asgi import ASGIRequest
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.formats import get_format
from django.utils.http import content_disposition_header

from dashboard.common.readable import readable
from dashboard.common.writers import Sheet, write_csv, write_xlsx

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class File:
    """What an export's view returns. Making it should cost little: leave a large sheet's rows to be read lazily."""

    stem: str
    sheets: Sequence[Sheet]  # A CSV file holds only the first.
    audit: Callable[[], object]  # Called once, for the request, and not again by its job.
    measure: QuerySet[Any, Any] | None = None  # The rows that it is made from, if they can be many.
    is_workbook: bool = False  # Its sheets only make sense together, and are for a person to read.

    def format(self, request: HttpRequest) -> str:
        kind = "xlsx" if self.is_workbook else request.GET.get("format", "csv")
        if kind not in CONTENT_TYPES:
            raise BadRequest("format must be csv or xlsx")
        return kind

    def chunks(self, request: HttpRequest) -> Generator[bytes]:
        """About one for each `ROWS_A_CHUNK` rows."""
        sheets = list(map(readable, self.sheets)) if self.is_workbook or request.GET.get("readable") else self.sheets
        if self.format(request) == "xlsx":
            return write_xlsx(sheets)
        return _csv_for_excel(sheets[0], get_format("DECIMAL_SEPARATOR"))


def attachment(name: str) -> dict[str, str]:
    return {
        "Content-Type": CONTENT_TYPES[name.rpartition(".")[2]],
        "Content-Disposition": content_disposition_header(True, name) or "",
    }


def stream(request: HttpRequest, name: str, chunks: Generator[bytes]) -> StreamingHttpResponse:
    # Under ASGI, Django would gather a plain iterator into memory first.
    content = _asynchronously(chunks) if isinstance(request, ASGIRequest) else chunks
    return StreamingHttpResponse(content, headers=attachment(name))


def _csv_for_excel(sheet: Sheet, decimal_mark: str) -> Generator[bytes]:
    yield BOM_UTF8
    yield from write_csv(sheet, decimal_mark)


async def _asynchronously(chunks: Generator[bytes]) -> AsyncIterator[bytes]:
    """Every step runs in the request's own thread, which holds its database connection."""
    try:
        while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
            yield chunk
    finally:
        await sync_to_async(chunks.close)()
