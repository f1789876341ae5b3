"""The statement as a sheet of an export."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from datetime import date
from typing import Any

from django.utils.translation import gettext as _

from dashboard.common.writers import Sheet
from dashboard.statement.text import unknown_warning
from ingest.actions.statement import COLUMNS, statement, totals_of, unknown_payments
from ingest.models.sources import Source
from ingest.rules.money import ZERO

MOST_NAMED = 100


def statement_sheet(sources: Sequence[Source], first: date, last: date, with_late: bool = True) -> Sheet:
    lines = statement(sources, first, last)
    columns = ["day", "source", "account", "currency", *COLUMNS, *["late_net"] * with_late]
    rows = [
        (line.day, line.source, line.account, line.currency, *astuple(line.sums), line.late.net if line.late else ZERO)
        for line in lines
    ]
    late = {currency: sums.net for currency, sums in totals_of(lines, late=True).items()}
    footer: list[dict[str, Any]] = [
        {"day": _("Total"), "currency": currency, "late_net": late.get(currency, ZERO), **asdict(sums)}
        for currency, sums in totals_of(lines).items()
    ]
    if unknown := unknown_payments(sources, first, last):
        named = " ".join(f"#{pk}" for pk in unknown[:MOST_NAMED]) + " …" * (len(unknown) > MOST_NAMED)
        footer.append({"day": f"{unknown_warning(len(unknown))} {named}"})
    return Sheet("Statement", columns, [row[: len(columns)] for row in rows], footer=footer)
