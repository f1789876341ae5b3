"""How a destination is doing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import filter as matching

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from ingest.actions.forwarding.sending import SLOW_DOWN
from ingest.models.destinations import Destination
from ingest.models.runs import GIVEN_UP, Attempt, Run, RunStatus
from ingest.models.workers import Worker
from ingest.providers import documented_types
from ingest.rules.handling import Subject

LATEST = 20


@dataclass(frozen=True)
class Health:
    has_worker: bool
    error: str  # Of the newest run that is retrying, or else of the newest that has failed.
    latest: list[Run]  # Each with the `http_status` of its last attempt.
    asked_to_wait_until: datetime | None
    old_secret_until: datetime | None
    unknown_patterns: list[str]  # They match no type that a provider documents.


def with_counts(destinations: QuerySet[Destination]) -> QuerySet[Destination]:
    """Each with the number of its runs that are `pending`, `retrying` and `failed`."""

    def count(condition: Q) -> Coalesce:
        runs = Run.objects.filter(condition, handler=OuterRef("handler")).values("handler")
        return Coalesce(Subquery(runs.annotate(count=Count("pk")).values("count")), 0)

    return destinations.annotate(
        pending=count(Q(status=RunStatus.PENDING)), retrying=count(Q(status=RunStatus.RETRYING)), failed=count(GIVEN_UP)
    )


def health_of(destination: Destination, now: datetime) -> Health:
    handler = destination.handler
    last_status = Attempt.objects.filter(run=OuterRef("pk")).order_by("-number").values("http_status")[:1]
    runs = handler.runs.select_related("event", "change").annotate(http_status=Subquery(last_status))
    errors = handler.runs.order_by("-created_at", "-id").values_list("error", flat=True)
    next_turn = now + timedelta(seconds=1 + max(SLOW_DOWN.values()) + (1 / handler.rate if handler.rate else 0))
    known = documented_types()
    return Health(
        has_worker=Worker.objects.alive(now).exists(),
        error=errors.filter(status=RunStatus.RETRYING).first() or errors.filter(GIVEN_UP).first() or "",
        latest=list(runs.order_by("-created_at", "-id")[:LATEST]),
        asked_to_wait_until=handler.held_until if handler.held_until and handler.held_until > next_turn else None,
        old_secret_until=destination.old_secret_until if len(destination.secrets(now)) > 1 else None,
        unknown_patterns=[
            one for one in handler.patterns if handler.subject == Subject.EVENTS and not matching(known, one)
        ],
    )
