"""Failed runs by handler and cause, so that thousands of failures read as a few problems."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from django.db.models import Count, F, Max, Min
from django.db.models.functions import MD5

from ingest.models.runs import GIVEN_UP, Run


@dataclass(frozen=True)
class Group:
    handler_name: str
    cause: str  # Outside text: mask it.
    key: str  # Stands for the cause in a URL.
    count: int
    first_seen: datetime
    last_seen: datetime
    example_id: int  # Its latest run.

    @property
    def filters(self) -> dict[str, str]:
        """Those of the runs list that show the group."""
        return {"status": "failed", "handled": "no", "handler": self.handler_name, "cause": self.key}

    @property
    def query(self) -> str:
        return urlencode(self.filters)


def groups(most: int | None = None) -> list[Group]:
    """Largest first. Runs that were handled elsewhere are in none."""
    rows = (
        Run.objects.filter(GIVEN_UP)
        .values("cause", handler_name=F("handler__name"))
        .annotate(count=Count("*"), first_seen=Min("finished_at"), last_seen=Max("finished_at"), example_id=Max("id"))
        .annotate(key=MD5(Max("cause")))
        .order_by("-count", "example_id")
    )
    return [Group(**row) for row in rows[:most]]
