"""The address of a list, filtered to the rows behind a figure."""

from datetime import date
from hashlib import md5
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from ingest.rules.masking import mask_text


def rows_url(name: str, **filters: Any) -> str:
    given = {key: value.isoformat() if isinstance(value, date) else value for key, value in filters.items() if value}
    return reverse(name) + (f"?{urlencode(given, doseq=True)}" if given else "")


def naming(name: str, text: str) -> dict[str, str]:
    """A URL's filter on outside text. Empty or personal text, or text that a form would strip, goes as a digest."""
    if text and mask_text(text) == text.strip() == text:
        return {name: text}
    return {f"{name}_key": md5(text.encode(), usedforsecurity=False).hexdigest()}
