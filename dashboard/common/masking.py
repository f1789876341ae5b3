"""Masks a page's outside text, unless its reader has asked to see it, which is audited."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.db.models import Model
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404

from dashboard.common.access import View, actor
from ingest.actions import audit, personal_values
from ingest.rules import content, masking


@dataclass(frozen=True)
class Masker:
    revealed: bool = False

    def text(self, text: str) -> str:
        return text if self.revealed else masking.mask_text(text)

    def personal(self, text: str) -> str:
        """A value that is known to be personal, whatever its shape."""
        return text if self.revealed else masking.hide(text)

    def json(self, value: Any) -> str:
        return content.dump(value if self.revealed else masking.mask(value), 2)

    def body(self, body: bytes) -> str:
        return body.decode(errors="backslashreplace").replace("\0", "\\0") if self.revealed else masking.mask_body(body)


def masker_for(request: HttpRequest, subject: Model) -> Masker:
    """`_reveal.html` posts to the page's own address. Nothing is remembered: the next request is masked again."""
    if request.method != "POST" or "reveal" not in request.POST:
        personal_values.learn_about(subject)
        return Masker()
    masking.current_reader().revealed = True
    audit.record(actor(request), f"{subject._meta.model_name}.reveal", subject)
    return Masker(revealed=True)


def revealable(model: type[Model]) -> Callable[[View], View]:
    """Gives Reveal to the page of one row, whose view then sees a GET. Its template includes `_reveal_page.html`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def revealing(request: HttpRequest, pk: int) -> HttpResponseBase:
            if request.method == "POST" and "reveal" in request.POST:
                masker_for(request, get_object_or_404(model, pk=pk))
                request.method, request.POST, request.revealed = "GET", QueryDict(), True  # type: ignore[attr-defined]
            return view(request, pk=pk)

        return revealing

    return decorate
