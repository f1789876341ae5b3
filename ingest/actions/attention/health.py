"""Whether a source is being heard from, and whether what it sends is let in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import Sum

from ingest.models.deliveries import REFUSED, Tally
from ingest.models.sources import Source

FEWEST_REFUSALS = 3  # One or two may be somebody's stray request.

# One statement, so that a delivery is seen either as unread or as its secret's last match.
# Each source is asked for as a range: see `newest_first`.
_HEARD = """
SELECT source, verified.at, ARRAY(
    SELECT received_at FROM ingest_delivery
    WHERE verdict <> 'verified' AND (source_id, received_at) > (source, coalesce(verified.at, '-infinity'))
        AND source_id <= source
    ORDER BY source_id, received_at LIMIT most
), (
    SELECT received_at FROM ingest_delivery WHERE verdict <> 'verified' AND source_id BETWEEN source AND source
    ORDER BY source_id DESC, received_at DESC LIMIT 1
), (
    SELECT received_at FROM ingest_delivery
    WHERE verdict <> 'verified' AND allowance IN ('authentic', 'well_formed') AND source_id BETWEEN source AND source
    ORDER BY source_id DESC, received_at DESC LIMIT 1
)
FROM unnest(%s::bigint[]) AS source, CAST(%s AS int) AS most, LATERAL (
    SELECT greatest(max(last_matched_at), (SELECT vouched_at FROM ingest_source WHERE id = source), (
        SELECT received_at FROM ingest_delivery WHERE verdict = 'verified' AND id = (
            SELECT delivery_id FROM ingest_unread WHERE source_id BETWEEN source AND source
            ORDER BY source_id DESC, delivery_id DESC LIMIT 1
        )
    )) AS at
    FROM ingest_secret WHERE source_id = source
) AS verified
"""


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


class _Heard(NamedTuple):
    verified_at: datetime | None
    first_refusals: list[datetime]  # A few of those that came after it.
    refused_at: datetime | None
    signed_at: datetime | None  # The last refusal that could be genuine.


def health_of(sources: Iterable[Source], now: datetime) -> list[Health]:
    """Takes two queries and reads a few rows of each source, however many deliveries came. It needs no worker."""
    patient_since = {
        source: now - timedelta(minutes=source.silent_minutes or settings.RECIBO_SILENT_MINUTES) for source in sources
    }
    with connection.cursor() as cursor:
        cursor.execute(_HEARD.strip(), [[source.pk for source in patient_since], FEWEST_REFUSALS])
        heard = {pk: _Heard(*row) for pk, *row in cursor}
    # A full quarantine stores nothing more, and still counts by the hour.
    tallies = Tally.objects.filter(REFUSED, hour__gt=min(patient_since.values(), default=now), deliveries__gt=0)
    hours: dict[int, dict[datetime, int]] = defaultdict(dict)
    for pk, hour, count in tallies.values_list("source", "hour").annotate(Sum("deliveries")):
        hours[pk][hour] = count
    return [_judge(source, heard[source.pk], hours[source.pk], lately, now) for source, lately in patient_since.items()]


def _judge(source: Source, heard: _Heard, hours: dict[datetime, int], lately: datetime, now: datetime) -> Health:
    verified_at = heard.verified_at
    unverified_since = verified_at or source.created_at
    overdue = unverified_since < lately

    counted = {hour: count for hour, count in hours.items() if hour > max(verified_at or lately, lately)}
    if first := min(heard.first_refusals or counted, default=None):
        refusals = max(len(heard.first_refusals), sum(counted.values()))
        lasting = refusals >= FEWEST_REFUSALS and first < now - timedelta(minutes=settings.RECIBO_REFUSED_MINUTES)
        recent = bool(counted) or (heard.refused_at or first) >= lately
        # Anybody can send a request with no signature, so one of those changes nothing.
        signed = heard.signed_at is not None and heard.signed_at >= first
        if (lasting and recent) or (overdue and (recent or source.silent_minutes == 0) and signed):
            return Health(source, Condition.REFUSED, verified_at, first)
    if source.archived_at and (overdue or unverified_since < source.archived_at):
        return Health(source, Condition.ARCHIVED, verified_at, source.archived_at)
    if overdue and source.silent_minutes != 0:
        return Health(source, Condition.SILENT, verified_at, unverified_since)
    return Health(source, Condition.HEALTHY if verified_at else Condition.WAITING, verified_at, unverified_since)
