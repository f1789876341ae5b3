"""The period to offer for a file, for a person to confirm."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from ingest.rules.ledger.reading import Ledger
from ingest.rules.ledger.rows import Row

MOST_OF_A_MONTH = timedelta(days=16)
YEAR = timedelta(days=366)


class Basis(StrEnum):
    STATED = "stated"
    MONTHS = "months"
    DAYS = "days"
    DOUBTFUL = "doubtful"
    UNDATED = "undated"


@dataclass(frozen=True)
class Suggestion:
    basis: Basis
    period: tuple[date, date] | None = None
    ends: tuple[Row, Row] | None = None
    """The earliest row and the latest."""


def suggest_period(ledger: Ledger, today: date) -> Suggestion:
    """A month's file is offered the whole month, since what it lacks may be its first day or its last."""
    if ledger.period and ledger.period[1] - ledger.period[0] <= YEAR:
        return Suggestion(Basis.STATED, ledger.period)
    dated = {row.day: row for row in reversed(ledger.rows) if row.day}
    if not dated:
        return Suggestion(Basis.UNDATED)
    first, last = min(dated), max(dated)
    ends = dated[first], dated[last]
    if last - first > YEAR or last - today > YEAR:
        return Suggestion(Basis.DOUBTFUL, ends=ends)
    if last - first < MOST_OF_A_MONTH:
        return Suggestion(Basis.DAYS, (first, last), ends)
    return Suggestion(
        Basis.MONTHS, (first.replace(day=1), last.replace(day=monthrange(last.year, last.month)[1])), ends
    )
