"""What PostgreSQL's planner is told on every connection."""

from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver


@receiver(connection_created)
def price_pages_for_an_ssd(connection: Any, **_: Any) -> None:
    """At the default, 4, a list filtered by a source that fell silent walks every newer row rather than its index."""
    connection.connection.execute("SET random_page_cost = 1.1")
