"""A finished reconciliation as plain text."""

from collections.abc import Iterator

from dashboard.reconciliations.text import wording
from dashboard.reconciliations.text.reading import for_terminal
from ingest.models.reconciliations import Reconciliation
from ingest.rules.matching import Outcome
from ingest.rules.money import plain

DIFFERENCES_SHOWN = 50


def as_text(reconciliation: Reconciliation) -> Iterator[str]:
    return (f"{line}\n" for line in _lines(reconciliation))


def _lines(reconciliation: Reconciliation) -> Iterator[str]:
    reading = reconciliation.reading
    yield f"Reconciliation {reconciliation}. {wording.period(reconciliation)}"
    yield from filter(None, [wording.basis(reconciliation), *wording.doubts(reconciliation)])
    yield from for_terminal(reading)

    for currency, totals in reconciliation.totals.items():
        yield ""
        yield _row(currency, "count", "expected", "actual", "bridge")
        yield _row("ledger's total", "", "", "", plain(totals.ledger))
        for outcome, part in totals.outcomes.items():
            yield _row(outcome, part.count, *map(plain, (part.expected, part.actual, part.difference)))
        yield _row("provider's total", "", "", "", plain(totals.provider))
        if totals.moved is not None and reading["has_amounts"]:
            yield _row("in less out", "", "", "", plain(totals.moved))

    listed = reconciliation.lines.order_by("id")
    listed = listed.exclude(outcome=Outcome.MATCHED) if reading["has_amounts"] else listed
    lines = list(listed[: DIFFERENCES_SHOWN + 1])
    if lines:
        yield ""
    for line in lines[:DIFFERENCES_SHOWN]:
        amounts = ("-" if amount is None else plain(amount) for amount in (line.expected, line.actual))
        figures = _row(line.outcome, line.currency, *amounts)
        yield "  ".join([figures, line.external_id or line.end_to_end_id or "-", *line.states, *wording.remarks(line)])
    if len(lines) > DIFFERENCES_SHOWN:
        yield "There are more. --format csv, xlsx or json gives every row."


def _row(label: str, count: object, *amounts: str) -> str:
    return f"{label:<18}{count:>8}" + "".join(f"{amount:>18}" for amount in amounts)
