"""The daily statement. Each movement counts on its own day, so a return in March does not change February."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.db.models import Expression, Q, Sum
from django.db.models.functions import TruncDate

from ingest.actions.reconciliation.snapshots import payments_of, within
from ingest.models.payments import Movement
from ingest.models.sources import Source
from ingest.rules.facts import Direction
from ingest.rules.lifecycle import MovementKind
from ingest.rules.money import ZERO


@dataclass(frozen=True)
class Sums:
    """net = gross_in - gross_out - fees + returns. Blocked money is still in the balance."""

    gross_in: Decimal
    gross_out: Decimal
    fees: Decimal
    returns: Decimal
    """What came back to us, less what we gave back."""
    blocked: Decimal
    released: Decimal
    net: Decimal


@dataclass(frozen=True)
class StatementLine:
    day: date
    source: str
    account: str
    currency: str
    sums: Sums


def statement(sources: Sequence[Source], first: date, last: date) -> list[StatementLine]:
    def total(field: str, **only: str) -> Sum:
        return Sum(field, filter=Q(**only) if only else None, default=ZERO)

    def gross(direction: Direction) -> Expression:
        settled = total("amount", kind=MovementKind.SETTLEMENT, direction=direction)
        return settled - total("amount", kind=MovementKind.REVERSAL, direction=direction)

    lines = []
    for source in sources:
        days = (
            Movement.objects.filter(within("at", [source], first, last))
            .values_list(TruncDate("at", tzinfo=ZoneInfo(source.time_zone)), "account", "currency")
            .annotate(
                gross_in=gross(Direction.IN),
                gross_out=gross(Direction.OUT),
                fees=total("fee"),
                returns=total("net", kind=MovementKind.RETURN),
                blocked=total("amount", kind=MovementKind.BLOCK),
                released=total("amount", kind=MovementKind.RELEASE),
                balance=total("net"),
            )
        )
        lines += [
            StatementLine(day, source.name, account, currency, Sums(*sums)) for day, account, currency, *sums in days
        ]
    return sorted(lines, key=lambda line: (line.day, line.source, line.account, line.currency))


def totals_of(lines: Iterable[StatementLine]) -> dict[str, Sums]:
    by_currency: dict[str, list[Sums]] = {}
    for line in lines:
        by_currency.setdefault(line.currency, []).append(line.sums)
    return {
        currency: Sums(*(sum((getattr(one, field.name) for one in sums), ZERO) for field in fields(Sums)))
        for currency, sums in sorted(by_currency.items())
    }


def count_unknown(sources: Sequence[Source], first: date, last: date) -> int:
    """Payments that settled in these days and are in no sum, because their net is not known."""
    return payments_of(sources).filter(within("settled_at", sources, first, last), net=None).count()
