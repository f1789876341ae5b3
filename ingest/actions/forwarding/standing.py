"""How a destination is doing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import filter as matching

from django.db.models import OuterRef, Subquery

from ingest.actions.backlog import HandlerBacklog, measure
from ingest.models.destinations import Destination
from ingest.models.runs import GIVEN_UP, Attempt, Run
from ingest.rules.providers import PROVIDERS

LATEST = 20


@dataclass(frozen=True)
class Standing:
    backlog: HandlerBacklog | None
    failed: int
    latest: list[Run]  # Each with the `http_status` of its last attempt.
    asked_to_wait_until: datetime | None
    old_secret_until: datetime | None
    unknown_patterns: list[str]  # They match no type that a provider documents.


def standing_of(destination: Destination, now: datetime) -> Standing:
    handler = destination.handler
    last_status = Attempt.objects.filter(run=OuterRef("pk")).order_by("-number").values("http_status")[:1]
    runs = handler.runs.select_related("event").annotate(http_status=Subquery(last_status))
    next_turn = now + timedelta(seconds=1 + (1 / handler.rate if handler.rate else 0))
    known = [kind for provider in PROVIDERS.values() for kind in provider.types]
    return Standing(
        backlog=measure(now).handlers.get(handler.name),
        failed=handler.runs.filter(GIVEN_UP).count(),
        latest=list(runs.order_by("-created_at", "-id")[:LATEST]),
        asked_to_wait_until=handler.held_until if handler.held_until and handler.held_until > next_turn else None,
        old_secret_until=destination.old_secret_until if len(destination.secrets(now)) > 1 else None,
        unknown_patterns=[pattern for pattern in handler.patterns if not matching(known, pattern)],
    )
