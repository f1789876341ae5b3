"""When differences from several periods, and money that moved since, leave nothing to look into."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from ingest.rules.matching import rounded
from ingest.rules.money import ZERO


@dataclass(frozen=True)
class Gap:
    """One period's difference for one id."""

    id: int
    booked: Decimal  # Signed as its file has it.
    moved: Decimal  # Positive into our balance.
    sign: int  # Its file's `MoneyIn.sign`.
    is_explained: bool = False


def offset(gaps: Sequence[Gap], later: Sequence[Decimal], currency: str) -> set[int]:
    """The ids of the gaps that are made good. `later` is what no reconciliation has seen, a day's sum at a time.

    Gaps are judged together as one longer period would be: the books must equal what moved.
    """
    remaining: list[Gap] = []
    cleared = set()
    for gap in gaps:  # Pairs first, so that an id that is paid each month is not held up by one bad month.
        if twin := next((other for other in reversed(remaining) if _agree([other, gap], ZERO, currency)), None):
            remaining.remove(twin)
            cleared |= {twin.id, gap.id}
        else:
            remaining.append(gap)
    unexplained = [gap for gap in remaining if not gap.is_explained]
    for some in (remaining, unexplained, unexplained[-1:]):
        # A payment that settles on the 1st clears its gap, even if it is returned on the 5th.
        extras = [*accumulate(later)] + [ZERO] * (len(some) > 1)
        if some and any(_agree(some, extra, currency) for extra in extras):
            return cleared | {gap.id for gap in some}
    return cleared


def _agree(gaps: Sequence[Gap], extra: Decimal, currency: str) -> bool:
    moved = rounded(sum((gap.moved for gap in gaps), extra), currency)
    written = [gap for gap in gaps if gap.booked]
    if all(gap.sign for gap in written):
        return rounded(sum((gap.sign * gap.booked for gap in written), ZERO), currency) == moved
    if any(gap.sign for gap in written):  # Some files have sides and some none, so their signs cannot be compared.
        return rounded(sum((abs(gap.booked) for gap in written), ZERO), currency) == abs(moved)
    return abs(rounded(sum((gap.booked for gap in written), ZERO), currency)) == abs(moved)
