"""The cause that reconciliations give for attention."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, Max

from ingest.actions.attention.causes import Cause
from ingest.actions.reconciliation.differences import catch_up
from ingest.models.reconciliations import Difference, Standing


def open_differences(now: datetime) -> Iterator[Cause]:
    """A cause for each reconciliation that first found some, so new differences notify while old ones stay open."""
    catch_up(now, wait=False)
    found = Difference.objects.filter(standing=Standing.OPEN).values_list("source", "found_in")
    for source_id, pk, count, at in found.annotate(Count("id"), Max("found_in__finished_at")):
        details = {"count": count, "reconciliation": pk}
        yield Cause(f"{source_id}:{pk}", at, source_id=source_id, details=details, size=count)
