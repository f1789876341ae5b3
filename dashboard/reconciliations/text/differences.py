"""Differences as records, for the command, the API and exports."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from dashboard.common.writers import Sheet
from dashboard.reconciliations.text import wording
from ingest.models.reconciliations import Difference

COLUMNS = ["id", "source", "external_id", "end_to_end_id", "outcome", "currency", "expected", "actual", "difference"]
COLUMNS += ["day", "age_days", "owner", "status", "reconciliation_id"]


def as_record(difference: Difference, now: datetime) -> dict[str, Any]:
    line = difference.line
    own = {
        "id": difference.pk,
        "source": difference.source.name,
        "end_to_end_id": line.end_to_end_id or None,
        "day": difference.day,
        "age_days": difference.age(now),
        "owner": difference.owner and difference.owner.username,
        "status": difference.standing,
    }
    return {name: own[name] if name in own else getattr(line, name) for name in COLUMNS}


def as_sheet(differences: QuerySet[Difference], now: datetime) -> Sheet:
    rows = (
        list(as_record(one, now).values()) for one in differences.select_related("line", "source", "owner").iterator()
    )
    words = {"status": {code: word for code, (word, _) in wording.STANDINGS.items()}}
    return Sheet(gettext_noop("Differences"), COLUMNS, rows, unmasked=COLUMNS, words=words)
