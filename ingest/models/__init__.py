"""Django finds the models here. Import each from its own module."""

from ingest.models import (  # noqa: F401
    attention,
    audit,
    deliveries,
    destinations,
    events,
    installation,
    payments,
    people,
    reconciliations,
    reprocessings,
    runs,
    sources,
    tallies,
    workers,
)
