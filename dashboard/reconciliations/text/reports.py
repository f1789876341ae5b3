"""A finished reconciliation as JSON and as sheets."""

import json
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

from django.db.models import Case, Q, QuerySet, TextField, When
from django.db.models.expressions import RawSQL
from django.utils import translation
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from dashboard.common import badges
from dashboard.common.writers import Sheet
from dashboard.reconciliations.text import wording
from dashboard.reconciliations.text.reading import counts
from ingest.actions.reconciliation.batches import batches
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.reconciliations import Line, Reconciliation
from ingest.rules.bridge import ROUNDING
from ingest.rules.masking import mask_text
from ingest.rules.matching import Outcome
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
    "end_to_end_id",
]
STORED = [name for name in COLUMNS if name not in ("difference", "remarks", "explanation")]
STORED += ["reconciliation_id", "other_name", "moved_on", "problems"]
STEPS = {"ledger": _("The ledger's total"), ROUNDING: _("Rounding"), "provider": _("The provider's total")}
ABOUT = {
    "file": _("File"),
    "sources": _("Sources"),
    "basis": _("Basis"),
    "period": _("Period"),
    "rows": _("Rows"),
    "finished_at": _("Finished"),
    "amounts": _("Amounts"),
    "warning": _("Warning"),
}
# Most lines match with no remark. PostgreSQL writes their JSON in a fraction of Python's time.
_AMOUNT = "round({0}, greatest(min_scale({0}), 2))::text"  # As `plain` writes it.
_COMPUTED = {name: _AMOUNT.format(name) for name in ("expected", "actual")}
_COMPUTED |= {"difference": _AMOUNT.format("actual - expected"), "remarks": "'[]'::json", "explanation": "''::text"}
_FIELDS = ", ".join(f'{_COMPUTED.get(name, name)} AS "{name}"' for name in COLUMNS)
PLAIN_LINE = RawSQL(f"SELECT row_to_json(fields)::text FROM (SELECT {_FIELDS}) fields", [], TextField())
_dump = json.JSONEncoder(default=lambda odd: plain(odd) if isinstance(odd, Decimal) else odd.isoformat()).encode


def as_json(reconciliation: Reconciliation) -> Iterator[str]:
    """In pieces, with a row to a line."""
    yield '{"rows": ['
    lines, sheets = reconciliation.lines.order_by("id"), [sheet["name"] for sheet in reconciliation.reading["sheets"]]
    is_plain = Q(outcome=Outcome.MATCHED, hints=[], expected__isnull=False, actual__isnull=False)
    is_plain &= Q(sheet__in=[name for name in sheets if mask_text(name) == name])
    others = (_dump(dict(zip(COLUMNS, row, strict=True))) for row in _rows(reconciliation, lines.exclude(is_plain)))
    texts = lines.annotate(text=Case(When(is_plain, then=PLAIN_LINE))).values_list("text", flat=True)
    for number, batch in enumerate(batches(texts.iterator(2000))):
        yield ("," if number else "") + ",".join("\n" + (text or next(others)) for text in batch)
    yield "\n], " + _dump(summary(reconciliation)).removeprefix("{") + "\n"


def summary(reconciliation: Reconciliation) -> dict[str, Any]:
    reading = reconciliation.reading
    return {
        "totals": {
            currency: {
                "ledger": plain(totals.ledger),
                "bridge": {step: plain(amount) for step, amount in totals.bridge.items()},
                "provider": plain(totals.provider),
                **totals.to_json(),
            }
            for currency, totals in reconciliation.totals.items()
        },
        "period": {"from": reconciliation.first_day, "to": reconciliation.last_day},
        "left_out": reconciliation.left_out,
        "money_in": reconciliation.money_in or None,
        "warnings": wording.doubts(reconciliation),
        "file": reading | {"skipped_rows": [row | {"text": mask_text(row["text"])} for row in reading["skipped_rows"]]},
        "id": reconciliation.pk,
    }


def as_sheets(reconciliation: Reconciliation, lines: QuerySet[Line]) -> list[Sheet]:
    rows = (
        [" ".join(map(str, value)) if isinstance(value, list) else value for value in row]
        for row in _rows(reconciliation, lines if lines.ordered else lines.order_by("id"))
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
        ("amounts", wording.basis(reconciliation)),
        *(("warning", doubt) for doubt in wording.doubts(reconciliation)),
    ]
    footer = [{"external_id": doubt} for doubt in wording.doubts(reconciliation)]
    steps = {outcome: badges.word(outcome) for outcome in Outcome} | STEPS
    return [
        # Finance joins on the external_id, so it stays whole. The free texts are masked already.
        Sheet(gettext_noop("Rows"), COLUMNS, rows, unmasked=COLUMNS, footer=footer),
        Sheet(gettext_noop("Outcomes"), ["currency", "outcome", "count", "expected", "actual"], outcomes),
        Sheet(gettext_noop("Bridge"), ["currency", "step", "amount"], bridge, words={"step": steps}),
        Sheet(gettext_noop("About"), ["name", "value"], about, unmasked=["value"], words={"name": ABOUT}),
    ]


def _rows(reconciliation: Reconciliation, lines: QuerySet[Line]) -> Iterator[list[Any]]:
    """In the order of COLUMNS. A download reads them after its request, so the language is kept."""
    explanations, language = Explanations(reconciliation.sources.all()), translation.get_language()

    def worded(line: Line) -> dict[str, Any]:
        note = " ".join(mask_text(note.text) for note in explanations.of(line))
        with translation.override(language):
            return {"difference": line.difference, "remarks": wording.remarks(line), "explanation": note}

    def rows() -> Iterator[list[Any]]:
        masked = cache(mask_text)
        for values in lines.values_list(*STORED).iterator(5000):
            row = dict(zip(STORED, values, strict=True))
            if row["outcome"] == Outcome.MATCHED and not row["hints"] and row["expected"] and row["actual"]:
                row |= {"difference": row["actual"] - row["expected"], "remarks": [], "explanation": ""}
            else:  # Only these lines pay for a model and for translations.
                row |= worded(Line(**row))
            row["sheet"] = masked(row["sheet"])
            yield [row[name] for name in COLUMNS]

    return rows()
