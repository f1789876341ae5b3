"""How a source's bodies are read: change it, see what that would do, and rebuild."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard.common import stale
from dashboard.common.access import Permission, actor, requires
from dashboard.sources.forms.overrides import OverridesForm
from dashboard.sources.text import examples
from ingest.actions import overrides
from ingest.models.sources import Source
from ingest.rules.masking import masked_keys

SEARCHED_FOR_KEYS = 50  # Events.
MOST_KEYS = 300


@requires(Permission.MANAGE)
def reading(request: HttpRequest, pk: int) -> HttpResponse:
    """A GET with the form's values is the preview. Save posts them, and acts only on values that were previewed."""
    source = get_object_or_404(Source, pk=pk)
    form = OverridesForm(source, request.POST if request.method == "POST" else request.GET or None)
    context = _progress(source) | {"form": form}
    if form.is_valid():
        paths, scale = form.overrides()
        seen = stale.version(sorted(paths.items()), scale, source.field_paths, source.scale)
        if request.method == "POST" and request.GET.get("seen", seen) == seen:
            overrides.save(actor(request), source, paths, scale)
            return redirect("source-reading", pk)
        preview = overrides.preview(source, paths, scale)
        context |= {
            "seen": seen,
            "unseen": request.method == "POST",
            "preview": preview,
            "journal": overrides.preview_journal(source, paths, scale),
            "examples": examples(preview.changes),
            "broken": sum(change.breaks for change in preview.changes),
            "mended": sum(change.mends for change in preview.changes),
            "unfound": [name for name in paths if preview.events and not preview.found[name]],
            "is_new": (paths, scale) != (source.field_paths, source.scale),
        }
    payloads = (payload for _event, payload in overrides.sample(source, SEARCHED_FOR_KEYS, SEARCHED_FOR_KEYS))
    context["keys"] = sorted({key for payload in payloads for key in masked_keys(payload or {})})[:MOST_KEYS]
    return render(request, "sources/overrides/page.html", context)


@requires(Permission.MANAGE)
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "sources/overrides/_progress.html", _progress(get_object_or_404(Source, pk=pk)))


def _progress(source: Source) -> dict[str, Any]:
    return {"source": source, "rebuild": source.rebuilds.order_by("id").last()}
