"""Log lines: JSON for a collector, plain text under a terminal, and in neither a body, a secret or a document number.

Libraries and customers' handlers log too, so nothing is left to the caller: all text is cleaned on its way out.
"""

import json
import logging
import re
import sys
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ingest.rules.masking import Reader, mask_text, masking_for

LONGEST_TEXT = 1000
_HIDDEN = [
    (re.compile(pattern, re.DOTALL), shown)
    for pattern, shown in [
        (r"""(?:\{\s*\\*["']|\[\s*\\*["'{]|\bb["']|<\?xml|\b(?:DETAIL|CONTEXT|LINE \d+):).*""", "[data]"),
        (r"(?i)\b(postgres(?:ql)?|rediss?|unix)://\S*@", r"\1://[secret]@"),
        # A chat service's key is in its URL's host or path.
        (r"(?i)\b(https?://)(?:\S*@)?([^\s/?]+)[^\s'\"]*", r"\1\2"),
        (r"(?i)\b(?!https?:|postgres|redis|unix:)([a-z][a-z0-9]*://)\S+", r"\1[secret]"),
        (r"\?\S+", "?[query]"),
        (r"(?i)\b(bearer|basic) [\w.+/=-]{8,}", r"\1 [secret]"),
        (r"(?i)(password|secret|token|signature|_key)(['\"]?\s*[=:]\s*)\S+", r"\1\2[secret]"),
        (r"whsec_\S+|\b[0-9a-fA-F]{32,}\b|(?=[\w+=-]*\d)(?=[\w+=-]*[A-Z])[\w+=-]{32,}", "[secret]"),
    ]
]
_NUMBER = re.compile(  # Six digits or more, unless they are a day or a server's address.
    r"(?P<harmless>\b\d{4}-\d\d-\d\d(?:[T ][\d:]{5,8})?(?!\d)|(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?=:\d|\"))"
    r"|\d(?:[ ./-]?\d){5,}"
)
_ORDINARY = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def clean(text: str) -> str:
    shown = text[:LONGEST_TEXT]
    if len(text) > LONGEST_TEXT:  # The cut may fall inside something that is recognised only when whole.
        shown = shown.rpartition(" ")[0] + " …"
    for pattern, replacement in _HIDDEN:
        shown = pattern.sub(replacement, shown)
    with masking_for(Reader()):  # A log is never revealed, and must not query a database that may be the fault.
        return _NUMBER.sub(lambda found: found["harmless"] or "[number]", mask_text(shown))


class Formatter(logging.Formatter):
    """What a caller passes as `extra` becomes fields. Objects, such as Django's request, are left out."""

    def __init__(self, readable: bool | None = None) -> None:
        super().__init__()
        self.readable = sys.stderr.isatty() if readable is None else readable

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        message = clean(record.getMessage())
        fields: dict[str, Any] = {
            name: clean(value) if isinstance(value, str) else value
            for name, value in vars(record).items()
            if name not in _ORDINARY and isinstance(value, str | int | float)
        }
        error = record.exc_info[1] if record.exc_info else None
        trace = list(_trace(error)) if error else []
        if self.readable:
            words = [f"{time.astimezone():%H:%M:%S} {record.levelname:<7} {record.name}: {message}"]
            line = " ".join(words + [f"{name}={value}" for name, value in fields.items()])
            return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text) for text in [line, *trace])
        head = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": message,
        }
        return json.dumps({**head, **fields, **head, **({"exception": "\n".join(trace)} if trace else {})})


def _trace(error: BaseException) -> Iterator[str]:
    """Each exception of the chain, the first cause first, with its frames and without their source lines."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    for link in reversed(chain):
        for frame, line in list(traceback.walk_tb(link.__traceback__))[-40:]:
            yield f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
        yield f"{type(link).__name__}: {clean(str(link))}"
