"""Answers a request with a streamed file."""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Generator

from asgiref.sync import sync_to_async
from django.core.exceptions import BadRequest
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.formats import get_format
from django.utils.http import content_disposition_header

from dashboard.common.readable import readable
from dashboard.common.writers import Sheet, write_csv, write_xlsx

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(request: HttpRequest, name: str, sheet: Sheet, *more: Sheet) -> StreamingHttpResponse:
    """In the format that `?format=` asks for. A CSV file holds only the first sheet."""
    kind = request.GET.get("format", "csv")
    if kind not in CONTENT_TYPES:
        raise BadRequest("format must be csv or xlsx")
    if request.GET.get("readable"):
        sheet, more = readable(sheet), tuple(map(readable, more))
    chunks = write_xlsx([sheet, *more]) if kind == "xlsx" else _csv_for_excel(sheet, get_format("DECIMAL_SEPARATOR"))
    return _stream(request, name, kind, chunks)


def download_workbook(request: HttpRequest, name: str, sheets: list[Sheet]) -> StreamingHttpResponse:
    """For sheets that only make sense together, and are for a person to read."""
    return _stream(request, name, "xlsx", write_xlsx([readable(sheet) for sheet in sheets]))


def _stream(request: HttpRequest, name: str, kind: str, chunks: Generator[bytes]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        # Under ASGI, Django would gather a plain iterator into memory first.
        _asynchronously(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=CONTENT_TYPES[kind],
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.{kind}")},
    )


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
