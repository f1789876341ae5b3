"""What the journal holds for each movement: its first change, plus every correction of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from ingest.rules.changes import Figures, Place, Posting
from ingest.rules.money import ZERO
from ingest.rules.movements import MovementKind

Sums = dict[Place, tuple[Figures, datetime]]


@dataclass(slots=True)
class Posted:
    key: str  # That of its first change.
    kind: str
    sums: Sums = field(default_factory=dict)  # Places where it adds up to nothing are left out.

    def add(self, place: Place, figures: Figures, at: datetime) -> None:
        if there := self.sums.pop(place, None):
            figures, at = there[0].plus(figures), there[1]
        if any(figures):
            self.sums[place] = figures, at

    @property
    def likeness(self) -> tuple[str, Decimal]:
        return likeness(self.kind, sum((figures.amount for figures, _ in self.sums.values()), ZERO))

    def under(self, external_id: str | None) -> Sums:
        """The same money, booked under this external_id."""
        moved = Posted(self.key, self.kind)
        for place, (figures, at) in self.sums.items():
            moved.add(place._replace(external_id=external_id), figures, at)
        return moved.sums


def likeness(kind: str, amount: Decimal) -> tuple[str, Decimal]:
    """Equal for a posted movement and an announced one that may be the same."""
    return kind, abs(amount) if kind == MovementKind.RETURN else ZERO


def posted_movements(posted: Iterable[Posting], owners: Mapping[int, int]) -> dict[int, dict[str, Posted]]:
    """By payment and key. Those that still hold money come first, then the oldest."""
    found: dict[int, dict[str, Posted]] = {}
    for one in posted:
        if one.movement:
            key, said = one.corrects or one.key, found.setdefault(owners[one.payment_id], {})
            said.setdefault(key, Posted(key, one.movement)).add(one.place, one.figures, one.at)
    return {pk: dict(sorted(said.items(), key=lambda item: not item[1].sums)) for pk, said in found.items()}
