from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from ingest.rules.facts import MIRRORS
from ingest.rules.money import ZERO


class RunningTotals:
    """Adds up payments or changes by currency as they are exported, so that a file's total is that of its own rows."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns
        self.sums: dict[str, dict[str, Decimal]] = {}
        self.unknown = 0
        self.mirrors = 0

    def add(self, row: Mapping[str, Any]) -> None:
        if row.get("kind") in MIRRORS:
            self.mirrors += 1
        elif row["net"] is None:
            self.unknown += 1
        else:
            sums = self.sums.setdefault(row["currency"], dict.fromkeys(self.columns, ZERO))
            for column in self.columns:
                sums[column] += row[column]
