"""Masks a page's outside text, unless its reader has asked to see it, which is audited."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Model
from django.http import HttpRequest

from dashboard.common.access import actor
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
