"""What PostgreSQL's planner is told."""

from typing import Any

from django.db import connection, transaction
from django.db.backends.signals import connection_created
from django.db.models import QuerySet
from django.dispatch import receiver


@receiver(connection_created)
def price_pages_for_an_ssd(connection: Any, **_: Any) -> None:
    """At the default, 4, a list filtered by a source that fell silent walks every newer row rather than its index."""
    connection.connection.execute("SET random_page_cost = 1.1")


def off_their_index(rows: QuerySet[Any, Any]) -> list[Any]:
    """Read ordered rows from the index that has their order, even if PostgreSQL would rather find and sort them."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off")
        found = list(rows)
        transaction.set_rollback(True)  # Or the settings would last through an outer transaction.
    return found
