"""Whether a paged list was really read whole.

Rows that come or go while a list is read push others across the pages' borders, where they are skipped unseen. So a
list counts only once two readings, with pages of different sizes, have given the same rows for the days at hand.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ingest.rules.providers.api import Page
from ingest.rules.troubles import Failure, Trouble

SHORTER_BY = (0, 3, 7, 11)  # Rows off the full page, in each reading.


class Listed(NamedTuple):
    id: str
    day: str | None  # If it is one of those at hand.
    unclear: bool


@dataclass
class Listing:
    """The reading of one list."""

    reading: int = 0
    place: int = 0
    empty_pages: int = 0  # In a row.
    total: int = 0  # The rows that the first page said there are.
    flaw: str = ""  # The trouble that keeps this reading from counting.
    sound: int | None = None  # The last reading that had no flaw.

    def page_size(self, full: int) -> int:
        return max(full - SHORTER_BY[self.reading], 1)

    def turn(self, page: Page, is_repeated: bool, most_pages: int) -> bool:
        """Note a page. Returns whether it ends the reading."""
        was_promised = page.more or (page.more is False and self.place > 0)
        if is_repeated:
            self.flaw = Trouble.REPEATED
        elif self.empty_pages if page.rows else was_promised:
            self.flaw = Trouble.EMPTY_PAGE
        if not self.place:
            self.total = page.total or 0
        self.place += 1
        self.empty_pages = 0 if page.rows else self.empty_pages + 1
        has_ended = is_repeated or page.more is False or self.empty_pages == 2
        if not has_ended and page.rows and self.place > most_pages:
            raise Failure(Trouble.ENDLESS, most_pages)
        return has_ended

    def judge(self, rows: Sequence[Listed], earlier: Sequence[Listed], days: Collection[str]) -> bool:
        """At a reading's end: whether the list is whole. If not, the next reading begins.

        `earlier` is the last sound reading. Only `days` are compared, since a day that is not over still gains rows.
        """
        if not self.flaw and len({row.id for row in rows}) < self.total:
            self.flaw = Trouble.SHIFTING
        if not self.flaw and self.sound is not None and _agree(rows, earlier, days):
            return True
        if self.reading + 1 == len(SHORTER_BY):
            raise Failure(Trouble(self.flaw or Trouble.SHIFTING))
        self.sound = self.sound if self.flaw else self.reading
        self.reading, self.place, self.empty_pages, self.flaw = self.reading + 1, 0, 0, ""
        return False


def _agree(rows: Sequence[Listed], earlier: Sequence[Listed], days: Collection[str]) -> bool:
    ids = {row.id for row in rows}
    # A new row pushes an old one onto the next page too. With nothing new, a row seen twice took another's place.
    if len(ids) < len(rows) and ids == {row.id for row in earlier}:
        return False
    return {row.id for row in rows if row.day in days} == {row.id for row in earlier if row.day in days}


@dataclass
class Progress:
    """How far a sweep is with the days at hand: first each list, then each payment that none of them held."""

    last_day: str
    began_at: str
    most_pages: int
    unlinked: list[int] = field(default_factory=list)  # The payouts to ask about before any list is read.
    listing: Listing = field(default_factory=Listing)
    whole: list[int] = field(default_factory=list)  # For each list that is done, the reading that counts.
    unlisted: list[int] | None = None  # The payments still to ask about.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored | {"listing": Listing(**stored["listing"])})
