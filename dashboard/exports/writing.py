"""Writes an export in a worker, by asking its view again as the user who asked for it."""

from collections.abc import Iterator

from django.http import Http404, HttpRequest, QueryDict
from django.urls import resolve
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from dashboard.common.access import may_open
from dashboard.common.download import File
from dashboard.common.writers import ROWS_A_CHUNK
from ingest import scope
from ingest.actions.errors import ActionError
from ingest.actions.exports import Progress
from ingest.actions.personal_values import new_reader
from ingest.models.exports import Export
from ingest.rules.masking import masking_for


def write(export: Export, progress: Progress) -> Iterator[bytes]:
    request, match = HttpRequest(), resolve(export.path)
    request.method, request.path, request.GET = "GET", export.path, QueryDict(export.query)
    request.user = user = export.user
    with (
        translation.override(export.language),
        timezone.override(export.time_zone),
        scope.limited_to(export.scope),
        masking_for(new_reader()),
    ):
        if not (user.is_active and may_open(request, export.path) and scope.covers(user.scope, export.scope)):
            raise ActionError(_("Your access changed after you asked for this file. Export it again."))
        try:
            file: File = match.func.describe(request, **match.kwargs)  # type: ignore[attr-defined]
        except Http404:
            raise ActionError(_("What you asked to export no longer exists.")) from None
        progress.rows = 0 if file.measure is None else file.measure.count()
        for count, chunk in enumerate(file.chunks(request)):
            progress.done = min(count * ROWS_A_CHUNK, progress.rows)
            yield chunk
