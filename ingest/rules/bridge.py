"""A reconciliation's totals, and the bridge that leads from the ledger's to the provider's."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Self

from ingest.rules.matching import Outcome
from ingest.rules.money import ZERO, plain

ROUNDING = "rounding"


@dataclass(frozen=True)
class Subtotal:
    count: int
    expected: Decimal
    actual: Decimal

    @property
    def difference(self) -> Decimal:
        return self.actual - self.expected


@dataclass
class Totals:
    """One currency's lines, added up. Amounts that are unknown are in no sum."""

    outcomes: dict[Outcome, Subtotal] = field(default_factory=dict)
    file_sum: Decimal = ZERO  # The readable amounts with their signs, as in the file's own total row.
    moved: Decimal | None = None  # The provider's amounts with their signs, as in the statement. Old results lack it.

    @property
    def ledger(self) -> Decimal:
        return sum((subtotal.expected for subtotal in self.outcomes.values()), ZERO)

    @property
    def provider(self) -> Decimal:
        return sum((subtotal.actual for subtotal in self.outcomes.values()), ZERO)

    @property
    def money_in(self) -> Decimal:
        """The part of the provider's total that came in."""
        return (self.provider + (self.moved or 0)) / 2

    @property
    def money_out(self) -> Decimal:
        return self.provider - self.money_in

    @property
    def bridge(self) -> dict[str, Decimal]:
        """The steps from the ledger's total to the provider's. Matched lines can differ only by rounding."""
        steps = {str(outcome): self.outcomes[outcome] for outcome in Outcome if outcome in self.outcomes}
        if matched := steps.pop(Outcome.MATCHED, None):
            steps[ROUNDING] = matched
        return {name: subtotal.difference for name, subtotal in steps.items()}

    @property
    def differences(self) -> int:
        return sum(subtotal.count for outcome, subtotal in self.outcomes.items() if outcome != Outcome.MATCHED)

    def to_json(self) -> dict[str, Any]:
        return {
            "file_sum": plain(self.file_sum),
            "moved": None if self.moved is None else plain(self.moved),
            "outcomes": {
                str(outcome): {"count": part.count, "expected": plain(part.expected), "actual": plain(part.actual)}
                for outcome, part in self.outcomes.items()
            },
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = {outcome: stored["outcomes"][outcome] for outcome in Outcome if outcome in stored["outcomes"]}
        return cls(
            {key: Subtotal(p["count"], Decimal(p["expected"]), Decimal(p["actual"])) for key, p in parts.items()},
            Decimal(stored["file_sum"]),
            Decimal(stored["moved"]) if stored.get("moved") else None,
        )
