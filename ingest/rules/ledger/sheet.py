"""A table of cells, whatever kind of file it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ingest.rules.ledger.cells import Cells


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], Iterator[tuple[int, Cells]]]
    """Yields each row with the line number that a person would see."""
    hidden: bool = False
    delimiter: str = ""
