"""Django finds the models here, and `planning` connects itself. Import each from its own module."""

from ingest.models import (  # noqa: F401
    attention,
    audit,
    changes,
    closings,
    deliveries,
    destinations,
    disputes,
    events,
    expectations,
    installation,
    payments,
    people,
    planning,
    proposals,
    reconciliations,
    reprocessings,
    runs,
    sources,
    tallies,
    workers,
)
