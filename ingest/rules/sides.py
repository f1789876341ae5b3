"""Which side of a file means money in. A bank's credit is a ledger's debit, so the matching rows must say."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from ingest.rules.facts import Direction
from ingest.rules.matching import Hint, Match, Outcome


class MoneyIn(StrEnum):
    CREDIT = "credit"  # Or plus.
    DEBIT = "debit"
    IGNORE = "ignore"

    @property
    def sign(self) -> int:
        """What turns the file's amount into one that is positive into our balance. 0 if nothing does."""
        return {MoneyIn.CREDIT: 1, MoneyIn.DEBIT: -1}.get(self, 0)


@dataclass
class Sides:
    votes: Counter[bool] = field(default_factory=Counter)  # Of matched ids: whether a credit was money in.
    signs: set[tuple[str, bool]] = field(default_factory=set)  # Directions, each with whether it was booked positive.

    def see(self, line: Match) -> None:
        if not line.booked or not line.payments or Hint.NO_SIDE in line.hints:
            return
        if line.outcome is Outcome.MATCHED and line.moved:
            self.votes[(line.booked > 0) == (line.moved > 0)] += 1
        direction = line.payments[0].direction
        if (direction, line.booked > 0) not in self.signs and all(
            # Money that goes back is written with a minus even in a file that has no sides.
            one.direction == direction
            and not (one.returns or one.reversals)
            and (one.is_settled or not one.settlements)
            for one in line.payments
        ):
            self.signs.add((direction, line.booked > 0))

    @property
    def are_mixed(self) -> bool:
        """Payments that went one way were booked with both signs, so some are wrong whichever sign means money in."""
        return any((direction, not plus) in self.signs for direction, plus in self.signs)

    def money_in(self, chosen: str, has_side_columns: bool) -> MoneyIn:
        if chosen:
            return MoneyIn(chosen)
        are_opposite = any({(Direction.IN, plus), (Direction.OUT, not plus)} <= self.signs for plus in (True, False))
        if not has_side_columns and not are_opposite:
            return MoneyIn.IGNORE
        return MoneyIn.DEBIT if self.votes[False] > self.votes[True] else MoneyIn.CREDIT
