"""Answers a request for an export: a small file at once, a large one through a job.

Exports hold at most four of a web process's database connections: two for small files, and two for large ones that
programs read as they are written. Whoever waits, for a turn or for a job, holds none.
"""

import time
import weakref
from collections.abc import Callable, Generator
from functools import wraps
from threading import Semaphore
from typing import Any

from django.conf import settings
from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from dashboard.common import errors
from dashboard.common.access import View, signed_in
from dashboard.common.download import File, attachment, stream
from ingest.actions import exports
from ingest.actions.errors import ActionError
from ingest.models.exports import Export
from ingest.models.workers import Worker

MOST_AT_ONCE = 2500  # Rows.
PATIENCE = 25 * settings.RECIBO_TIME_SCALE  # Seconds. A front may cut off an answer that is silent for 30.
POLL = 0.5 * settings.RECIBO_TIME_SCALE
_turns, _streams = Semaphore(2), Semaphore(2)


def exported(describe: Callable[..., File]) -> View:
    """Makes a view of a function that describes a file. A job finds that function as the view's `describe`."""

    @wraps(describe)
    def view(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        deadline = time.monotonic() + PATIENCE
        _release_connection()
        if not _turns.acquire(timeout=PATIENCE):
            return errors.busy(request, _("Too many exports are being made. Try again in a moment."))
        try:
            answer = _answer(request, describe(request, **kwargs))
        finally:
            _turns.release()
        return when_ready(request, answer, deadline) if isinstance(answer, Export) else answer

    view.describe = describe  # type: ignore[attr-defined]
    return view


def when_ready(request: HttpRequest, export: Export, deadline: float) -> HttpResponseBase:
    """The stored file. Until there is one, a person is shown its progress, and a program waits or is sent on."""
    if _is_person(request) and not export.is_ready:
        return HttpResponseRedirect(reverse("export", args=[export.pk]), status=303)
    while not export.finished_at:
        if time.monotonic() >= deadline:  # Each address is new, or a client would take them for a loop.
            again = reverse("export-file", args=[export.pk], query={"at": time.time_ns()})
            return HttpResponseRedirect(again, status=303)
        _release_connection()
        time.sleep(POLL)
        if not (latest := Export.objects.filter(pk=export.pk).first()):
            raise Http404
        export = latest
    if not export.is_ready:
        raise ActionError(_(export.error))
    response = stream(request, export.name, _stored(export))
    response["Content-Length"] = str(export.size)  # So that a client notices a file that was cut short.
    return response


def _answer(request: HttpRequest, file: File) -> HttpResponseBase | Export:
    kind, now = file.format(request), timezone.now()
    name = f"{file.stem}.{kind}"
    answer: HttpResponseBase | Export
    if file.measure is None or not file.measure.order_by()[MOST_AT_ONCE:].exists():
        answer = HttpResponse(b"".join(file.chunks(request)), headers=attachment(name))
    elif not _is_person(request) and (kind == "csv" or not _jobs_run()) and _streams.acquire(blocking=False):
        answer = _streamed(request, name, file)
    else:
        asked = {"path": request.path_info, "query": request.GET.urlencode()}
        asked |= {"language": translation.get_language() or "en", "time_zone": timezone.get_current_timezone_name()}
        answer = exports.request(signed_in(request), name, now, **asked)
    file.audit()
    return answer


def _streamed(request: HttpRequest, name: str, file: File) -> HttpResponseBase:
    """A CSV file's bytes flow from the start, so no front cuts it off."""
    chunks = file.chunks(request)
    release = weakref.finalize(chunks, _streams.release)  # Also if the client leaves before the first byte.

    def releasing() -> Generator[bytes]:
        try:
            yield from chunks
        finally:
            release()

    return stream(request, name, releasing())


def _stored(export: Export) -> Generator[bytes]:
    for number in range(-(-(export.size or 0) // exports.PART)):
        content = export.parts.values_list("content", flat=True).get(number=number)
        _release_connection()
        yield bytes(content)


def _is_person(request: HttpRequest) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def _jobs_run() -> bool:
    now = timezone.now()
    return any(worker.runs_jobs(now) for worker in Worker.objects.alive(now))


def _release_connection() -> None:
    """Gives it back to the pool. The next query takes another."""
    if not connection.in_atomic_block:
        connection.close()
