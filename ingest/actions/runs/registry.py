from collections.abc import Iterable

from ingest.models.runs import Handler
from ingest.rules.handling import Definition


def register(definitions: Iterable[Definition]) -> None:
    """From now on new events get runs of these handlers. Those that are registered and not named here stay."""
    Handler.objects.bulk_create(
        [
            Handler(name=one.name, patterns=list(one.patterns), retries=one.retries, timeout=one.timeout)
            for one in sorted(definitions, key=lambda one: one.name)  # Workers that start together lock in one order.
        ],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["patterns", "retries", "timeout", "retired_at"],
    )
