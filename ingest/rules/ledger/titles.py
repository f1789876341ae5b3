"""What the lines above a header say of the whole table."""

import re
from collections.abc import Iterable
from datetime import date, tzinfo

from ingest.rules.ledger.amounts import currency_of
from ingest.rules.ledger.cells import Cells, text_of
from ingest.rules.ledger.days import day_of
from ingest.rules.terms import caseless

_DAY = r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4})(?: \d\d:[\d:]+)?"
PERIOD = re.compile(
    rf"\b(?:periodo|period|entre|desde|de|del|from)\b\D{{,30}}{_DAY}\s*(?:-|–|a|al|ate|e|y|hasta|to):?\s*{_DAY}"
)
OTHER_PERIOD = re.compile("vencim|due|emiss|competencia")  # These are not the days on which money moved.
CURRENCY = re.compile(r"(?:^|\| ?)(?:moeda|moneda|currency|divisa)\b\W+([^|]+)")


def period_in(titles: Iterable[Cells], month_first: bool, zone: tzinfo) -> tuple[date, date] | None:
    for text in (_text(cells, " ") for cells in titles):
        if (found := PERIOD.search(text)) and not OTHER_PERIOD.search(text):
            first, last = (day_of(day, zone)[month_first] for day in found.groups())
            if first and last and first <= last:
                return first, last
    return None


def currency_in(titles: Iterable[Cells]) -> str:
    stated = (found[1] for cells in titles if (found := CURRENCY.search(_text(cells, "|"))))
    return next(filter(None, map(currency_of, stated)), "")


def _text(cells: Cells, between: str) -> str:
    return caseless(between.join(filter(None, map(text_of, cells)))[:300])
