"""An export as a person reads it: in their language, with its totals and warnings.

Without `?readable=1` an export has fixed English names and nothing but its rows, which programs rely on.
"""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.writers import Sheet

HEADINGS = {
    "account": _("Account"),
    "action": _("Action"),
    "actor": _("Who"),
    "actual": _("Provider"),
    "age_days": _("Age in days"),
    "agreed": _("By the contract"),
    "amount": _("Amount"),
    "at": _("When"),
    "blocked": _("Blocked"),
    "charged": _("Charged"),
    "corrects": _("Corrects"),
    "count": _("Count"),
    "counterparty": _("Counterparty"),
    "currency": _("Currency"),
    "day": _("Day"),
    "details": _("Details"),
    "difference": _("Difference"),
    "direction": _("Direction"),
    "dispute": _("Dispute"),
    "end_to_end_id": _("E2E id"),
    "excess": _("Difference"),
    "expected": _("Ledger"),
    "explanation": _("Explanation"),
    "external_id": _("External id"),
    "fee": _("Fee"),
    "fees": _("Fees"),
    "flags": _("Flags"),
    "gross_in": _("Gross in"),
    "gross_out": _("Gross out"),
    "happened_on": _("Happened on"),
    "hints": _("Hints"),
    "id": _("Id"),
    "key": _("Key"),
    "kind": _("Kind"),
    "late_net": _("Of which late news"),
    "line": _("Line"),
    "name": _("Name"),
    "net": _("Net"),
    "origin": _("Origin"),
    "outcome": _("Outcome"),
    "owner": _("Owner"),
    "payment_id": _("Payment"),
    "payment_ids": _("Payments"),
    "problem": _("Problem"),
    "provider_status": _("Provider's status"),
    "reason": _("Reason"),
    "received_at": _("Received"),
    "reconciliation_id": _("Reconciliation"),
    "recorded_at": _("Recorded"),
    "released": _("Released"),
    "remarks": _("Remarks"),
    "returned": _("Amount returned"),
    "returns": _("Returns"),
    "rows": _("Rows"),
    "settled_at": _("Settled at"),
    "sheet": _("Sheet"),
    "source": _("Source"),
    "started_at": _("Started"),
    "state": _("State"),
    "states": _("States"),
    "status": _("Status"),
    "step": _("Step"),
    "subject": _("Subject"),
    "subject_id": _("Subject's id"),
    "subject_type": _("Kind of subject"),
    "type": _("Type"),
    "value": _("Value"),
    "via": _("Via"),
}
CODED = {"status", "kind", "direction", "state", "dispute", "flags", "states", "outcome", "origin"}  # Badges' codes.


def readable(sheet: Sheet) -> Sheet:
    """Translates every word now, since the rows are streamed after the request's language is gone."""
    headings = {column: str(HEADINGS.get(column, column)) for column in sheet.columns}
    badge_words = {code: badges.word(code) for code in badges.BADGES}
    words = dict.fromkeys(CODED, badge_words) | {
        column: {code: str(word) for code, word in own.items()} for column, own in sheet.words.items()
    }

    def rows() -> Iterator[list[Any]]:
        for row in sheet.cells():
            yield [
                ", ".join(words[column].get(code, code) for code in cell.split()) if cell and column in words else cell
                for column, cell in zip(sheet.columns, row, strict=True)
            ]
        for line in sheet.footer:
            yield [line.get(column) for column in sheet.columns]

    return Sheet(gettext(sheet.name), list(headings.values()), rows(), unmasked=set(headings.values()))
