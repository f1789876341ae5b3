"""Ids: in their own column, and among the words of a bank's entry."""

import re
from collections.abc import Iterable

MAX_ID_LENGTH = 255
MAX_IDS = 8
# The central bank's form: E, or D for a return, then the institution, the minute, and 11 letters or digits.
END_TO_END_ID = re.compile(r"[ED][0-9A-Z]{8}20\d{10}[0-9A-Za-z]{11}")
TOKEN = re.compile(r"\w(?:[\w.:-]*\w)?")
# Short numbers, times, dates and amounts are in every memo, and would meet some payment's id by chance.
NO_ID = re.compile(r"[^\W\d_]*|.{,2}|\d{,4}|0+|\d\d?([:.-]\d\d?){1,2}(\d\d)?|\d{4}-\d\d-\d\d|\d+\.\d{1,3}")


def ids_in(texts: Iterable[str]) -> tuple[str, ...]:
    """The words that could be a payment's id, end-to-end ids first."""
    text = " ".join(texts)[:2000]
    tokens = [token for token in TOKEN.findall(text) if not token.isalpha()]
    tokens += [token.partition(":")[2] for token in tokens if ":" in token and token[0].isalpha()]  # "Ref:ped-1"
    found = [*END_TO_END_ID.findall(text), *(t for t in tokens if len(t) <= MAX_ID_LENGTH and not NO_ID.fullmatch(t))]
    return tuple(dict.fromkeys(found))[:MAX_IDS]
