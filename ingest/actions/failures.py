"""Failed runs by handler and cause, so that thousands of failures read as a few problems."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from django.db.models import Count, F, Max, Min, Q
from django.db.models.functions import MD5

from ingest.models.runs import GIVEN_UP, OF_CHANGES, Run
from ingest.rules.handling import Subject


@dataclass(frozen=True)
class Group:
    handler_name: str
    cause: str  # Outside text: mask it.
    key: str  # Stands for the cause in a URL.
    count: int
    first_seen: datetime
    last_seen: datetime
    example_id: int  # Its latest run.
    rerunnable: int  # How many can be reprocessed: not those of a handler that is retired, or has moved since.

    @property
    def filters(self) -> dict[str, str]:
        """Those of the runs list that show the group."""
        return {"status": "failed", "handled": "no", "handler": self.handler_name, "cause": self.key}

    @property
    def query(self) -> str:
        return urlencode(self.filters)


def groups() -> list[Group]:
    """Largest first. Runs that were handled another way are in none."""
    takes_it = Q(change=None, handler__subject=Subject.EVENTS) | OF_CHANGES & Q(handler__subject=Subject.CHANGES)
    rows = (
        Run.objects.filter(GIVEN_UP)
        .values("cause", handler_name=F("handler__name"))
        .annotate(count=Count("*"), first_seen=Min("finished_at"), last_seen=Max("finished_at"), example_id=Max("id"))
        .annotate(key=MD5(Max("cause")), rerunnable=Count("pk", filter=takes_it & Q(handler__retired_at=None)))
        .order_by("-count", "example_id")
    )
    return [Group(**row) for row in rows]
