"""Checks a file's own totals, counts and balances against the rows that were read."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from ingest.rules.money import plain


class Kind(StrEnum):
    TOTAL = "total"
    COUNT = "count"
    BALANCE = "balance"


@dataclass(frozen=True)
class Check:
    kind: Kind
    sheet: str
    line: int
    stated: Decimal
    found: Decimal
    """What the rows give."""

    @property
    def agrees(self) -> bool:
        return self.stated == self.found

    def to_json(self) -> dict[str, Any]:
        figures = {"stated": plain(self.stated), "found": plain(self.found), "agrees": self.agrees}
        return {"kind": self.kind.value, "sheet": self.sheet, "line": self.line, **figures}
