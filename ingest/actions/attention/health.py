"""Whether a source is being heard from, and whether what it sends is let in."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto

from django.conf import settings
from django.db.models import Max, Min, Sum

from ingest.actions import quarantine
from ingest.models.deliveries import REFUSED, Delivery, Tally, Unread
from ingest.models.sources import Source
from ingest.rules.signatures import Verdict

HOUR = timedelta(hours=1)
FEWEST_REFUSALS = 3  # One or two may be somebody's stray request.


class Condition(StrEnum):
    HEALTHY = auto()
    WAITING = auto()  # For its first verified delivery.
    SILENT = auto()
    REFUSED = auto()
    ARCHIVED = auto()  # And as quiet as expected.


@dataclass(frozen=True)
class Health:
    source: Source
    condition: Condition
    verified_at: datetime | None  # Its last verified delivery.
    since: datetime  # When the condition began.


def health_of(source: Source, now: datetime) -> Health:
    """Reads only a few rows, however many deliveries came, and needs no worker."""
    patience = timedelta(minutes=source.silent_minutes or settings.RECIBO_SILENT_MINUTES)
    verified_at = _last_verified(source)
    unverified_since = verified_at or source.created_at
    overdue = unverified_since < now - patience

    refusals, first, last = _refusals(source, verified_at, now - patience)
    if first and last:
        lasting = refusals >= FEWEST_REFUSALS and first < now - timedelta(minutes=settings.RECIBO_REFUSED_MINUTES)
        recent = last >= now - patience
        # Anybody can send a request with no signature, so one of those changes nothing.
        if (lasting and recent) or (overdue and (recent or source.silent_minutes == 0) and _signed(source, first)):
            return Health(source, Condition.REFUSED, verified_at, first)
    if source.archived_at and (overdue or unverified_since < source.archived_at):
        return Health(source, Condition.ARCHIVED, verified_at, source.archived_at)
    if overdue and source.silent_minutes != 0:
        return Health(source, Condition.SILENT, verified_at, unverified_since)
    return Health(source, Condition.HEALTHY if verified_at else Condition.WAITING, verified_at, unverified_since)


def _signed(source: Source, since: datetime) -> bool:
    return quarantine.well_formed(source).filter(received_at__gte=since).exists()


def _last_verified(source: Source) -> datetime | None:
    # Unread deliveries are queried first, so one that is read between the two queries is seen twice and not missed.
    unread = Unread.objects.filter(source=source).order_by("-pk").values_list("delivery__received_at", flat=True)[:1]
    times = [*unread, source.secrets.aggregate(at=Max("last_matched_at"))["at"]]
    if source.options:  # They may name a client certificate, which verifies with no secret.
        hours = Tally.objects.filter(source=source, verdict=Verdict.VERIFIED, deliveries__gt=0)
        if hour := hours.aggregate(last=Max("hour"))["last"]:
            then = source.deliveries.filter(verdict=Verdict.VERIFIED, received_at__range=(hour, hour + HOUR))
            times.append(then.aggregate(at=Max("received_at"))["at"])
    return max(filter(None, times), default=None)


def _refusals(source: Source, after: datetime | None, lately: datetime) -> tuple[int, datetime | None, datetime | None]:
    """At least how many were refused after the last verified one, and when the first and the last came."""
    stored = Delivery.objects.filter(source=source, **{"received_at__gt": after} if after else {})
    times = stored.filter(REFUSED).values_list("received_at", flat=True)
    earliest = list(times.order_by("received_at")[:FEWEST_REFUSALS])
    latest = list(times.order_by("-received_at")[:1])
    # A full quarantine stores nothing more, and still counts by the hour.
    hours = Tally.objects.filter(source=source, hour__gt=max(after or lately, lately)).exclude(verdict=Verdict.VERIFIED)
    counted = hours.filter(deliveries__gt=0).aggregate(count=Sum("deliveries"), first=Min("hour"), last=Max("hour"))
    return (
        max(len(earliest), counted["count"] or 0),
        earliest[0] if earliest else counted["first"],
        max(filter(None, [*latest, counted["last"]]), default=None),
    )
