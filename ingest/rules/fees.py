"""What a contract says that a payment's fee should be."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, localcontext

from ingest.rules.money import ZERO

CENT = Decimal("0.01")


@dataclass(frozen=True)
class Terms:
    """`fixed` plus `percent` of the gross amount, kept between `least` and `most`."""

    fixed: Decimal = ZERO
    percent: Decimal = ZERO
    least: Decimal | None = None
    most: Decimal | None = None

    def fee(self, gross: Decimal, rounding: str = ROUND_HALF_UP) -> Decimal:
        with localcontext(prec=60):
            fee = self.fixed + (gross * self.percent / 100).quantize(CENT, rounding)
        fee = fee if self.least is None else max(fee, self.least)
        return fee if self.most is None else min(fee, self.most)

    def allows(self, gross: Decimal, charged: Decimal) -> bool:
        """Contracts seldom say how a percentage is rounded, so anything between its two nearest cents is right."""
        return self.fee(gross, ROUND_FLOOR) <= charged <= self.fee(gross, ROUND_CEILING)
