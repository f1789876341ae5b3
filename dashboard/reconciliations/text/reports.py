"""A finished reconciliation as JSON and as sheets."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils.timezone import localtime

from dashboard.common.writers import Sheet
from dashboard.reconciliations.text import wording
from dashboard.reconciliations.text.reading import counts
from ingest.actions.reconciliation.explanations import Explanations
from ingest.models.reconciliations import Line, Reconciliation
from ingest.rules.masking import mask_text
from ingest.rules.money import plain

COLUMNS = [
    "external_id",
    "outcome",
    "currency",
    "expected",
    "actual",
    "difference",
    "day",
    "sheet",
    "line",
    "rows",
    "payment_ids",
    "states",
    "hints",
    "remarks",
    "explanation",
]


def as_json(reconciliation: Reconciliation) -> Iterator[str]:
    """In pieces, a row to a line."""
    yield '{"rows": ['
    for number, row in enumerate(_rows(reconciliation, reconciliation.lines.all())):
        yield ("," if number else "") + "\n" + _dump(row)
    reading = reconciliation.reading
    summary = {
        "totals": {
            currency: {"ledger": totals.ledger, "bridge": totals.bridge, "provider": totals.provider} | totals.to_json()
            for currency, totals in reconciliation.totals.items()
        },
        "period": {"from": reconciliation.first_day, "to": reconciliation.last_day},
        "file": reading | {"skipped_rows": [row | {"text": mask_text(row["text"])} for row in reading["skipped_rows"]]},
        "id": reconciliation.pk,
    }
    yield "\n], " + _dump(summary).removeprefix("{") + "\n"


def as_sheets(reconciliation: Reconciliation, lines: QuerySet[Line]) -> list[Sheet]:
    rows = (
        [" ".join(map(str, value)) if isinstance(value, list) else value for value in row.values()]
        for row in _rows(reconciliation, lines)
    )
    totals = reconciliation.totals.items()
    outcomes = [
        (currency, outcome, part.count, part.expected, part.actual)
        for currency, own in totals
        for outcome, part in own.outcomes.items()
    ]
    bridge = [
        (currency, step, amount)
        for currency, own in totals
        for step, amount in {"ledger": own.ledger, **own.bridge, "provider": own.provider}.items()
    ]
    about = [
        ("file", mask_text(reconciliation.name)),
        ("sources", ", ".join(source.name for source in reconciliation.sources.order_by("name"))),
        ("basis", "net" if reconciliation.choices.net else "gross"),
        ("period", wording.period(reconciliation)),
        ("rows", counts(reconciliation.reading)),
        ("finished_at", localtime(reconciliation.finished_at)),
    ]
    return [
        # Finance joins on the external_id, so it stays whole. The free texts are masked already.
        Sheet("Rows", COLUMNS, rows, unmasked=COLUMNS),
        Sheet("Outcomes", ["currency", "outcome", "count", "expected", "actual"], outcomes),
        Sheet("Bridge", ["currency", "step", "amount"], bridge),
        Sheet("About", ["name", "value"], about, unmasked=["value"]),
    ]


def _rows(reconciliation: Reconciliation, lines: QuerySet[Line]) -> Iterator[dict[str, Any]]:
    explanations = Explanations(reconciliation)
    for line in lines.order_by("id").iterator():
        texts = {
            "sheet": line.sheet and mask_text(line.sheet),
            "remarks": wording.remarks(line),
            "explanation": " ".join(mask_text(note.text) for note in explanations.of(line)),
        }
        yield {name: texts[name] if name in texts else getattr(line, name) for name in COLUMNS}


def _dump(value: Any) -> str:
    return json.dumps(value, default=lambda odd: plain(odd) if isinstance(odd, Decimal) else odd.isoformat())
