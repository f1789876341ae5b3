"""The workers' long jobs, done in the test's own process."""

from functools import partial

from ingest.worker.jobs import KINDS


def advance(name, now):
    """One step of each unfinished row of this kind. Says whether there was any."""
    rows = list(KINDS[name].unfinished().order_by("pk"))
    for row in rows:
        KINDS[name].step(row, now)
    return bool(rows)


advance_reprocessings = partial(advance, "reprocessing")
advance_reconciliations = partial(advance, "reconciliation")
