"""Django finds the models here. Import each from its own module."""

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
    lookups,
    payments,
    people,
    proposals,
    reconciliations,
    reprocessings,
    runs,
    sources,
    tallies,
    workers,
)
