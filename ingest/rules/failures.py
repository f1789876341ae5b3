"""After a failed attempt: when to try again, and which other failures have the same cause."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

FIRST_DELAY = 2
LONGEST_DELAY = 3600
LONGEST_RETRY_AFTER = 86_400

_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")
_WORD = re.compile(r"[\w@.:/+$=-]*\w")
_STATUS = re.compile(r"(http|status|code|error|errno)\W{0,3}$", re.IGNORECASE)


def backoff(retries_used: int, jitter: float) -> float:
    """Seconds until the next attempt. `jitter`, from 0 to 1, takes off up to half."""
    return min(FIRST_DELAY * 3 ** min(retries_used, 20), LONGEST_DELAY) * (1 - jitter / 2)


def retry_after(header: str, now: datetime) -> float:
    """The seconds that a Retry-After asks for, or 0 if it cannot be read."""
    try:
        if header.isdecimal():
            return min(float(header), LONGEST_RETRY_AFTER)
        date = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    return min(max((date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds(), 0), LONGEST_RETRY_AFTER)


def cause_of(error: str, payload: Any = None) -> str:
    """The error's first line, without the ids, amounts and names that differ from one event to the next."""
    kind, colon, message = error.partition("\n")[0][:1000].partition(": ")
    for text in sorted({text for text in _texts(payload) if len(text) > 2 and text in message}, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", "…", message)
    message = _QUOTED.sub(lambda found: "…" if re.search(r"[\d@]", found[2]) else found[0], message)
    message = _WORD.sub(_unless_value, message)
    return (kind + colon + re.sub(r"-?…(?:[\s,.-]*…)*", "…", message))[:200]


def _unless_value(found: re.Match[str]) -> str:
    word = found[0]
    if word.isdecimal() and len(word) <= 3 and _STATUS.search(found.string[: found.start()]):
        return word
    return "…" if re.search(r"[\d@]", word) else word


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
