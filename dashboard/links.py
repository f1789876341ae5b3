"""The address of a list, filtered to the rows behind a figure."""

from datetime import date
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse


def rows_url(name: str, **filters: Any) -> str:
    given = {key: value.isoformat() if isinstance(value, date) else value for key, value in filters.items() if value}
    return reverse(name) + (f"?{urlencode(given, doseq=True)}" if given else "")
