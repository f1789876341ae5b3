"""A table of cells, whatever kind of file it came from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from ingest.rules.ledger.cells import Cell, Cells


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[tuple[int, Cells]]]
    """Yields each row with the line number that a person would see."""
    hidden: bool = False
    delimiter: str = ""

    # The rest is for OFX, whose format says what a spreadsheet leaves to be worked out.
    header: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    bank: str = ""
    period: tuple[date, date] | None = None
    closing_balance: tuple[int, Cell] | None = None
    """Its line and its amount."""
