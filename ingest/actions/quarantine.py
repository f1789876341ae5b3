"""The room that refused deliveries take. The endpoint charges it; expiry and recovery give it back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet

from ingest.actions.audit import Actor, record
from ingest.actions.reasons import required_reason
from ingest.actions.waking import wake
from ingest.models.deliveries import RECOVERABLE, REFUSED, Delivery, Quarantine
from ingest.models.sources import Source
from ingest.rules.verification import Allowance

BATCH = 1000


@dataclass(frozen=True)
class Usage:
    source: Source
    allowance: Allowance
    deliveries: int
    used: int  # Bytes, as is the limit.
    limit: int
    dropped: int
    last_dropped_at: datetime | None
    discarding: bool

    @property
    def share(self) -> float:
        return self.used / self.limit


def limit(allowance: str) -> int:
    is_junk = allowance == Allowance.JUNK
    return int((settings.RECIBO_QUARANTINE_JUNK_MB if is_junk else settings.RECIBO_QUARANTINE_MB) * 2**20)


def usage(source: Source | None = None) -> list[Usage]:
    """Each allowance that has ever been used, of one source or of all."""
    rows = (source.quarantines if source else Quarantine.objects).select_related("source")
    return [
        Usage(
            row.source,
            Allowance(row.allowance),
            row.deliveries,
            row.used,
            limit(row.allowance),
            row.dropped,
            row.last_dropped_at,
            row.discard_before is not None,
        )
        for row in rows.order_by("source__name", "-allowance")
    ]


def held(source: Source) -> QuerySet[Delivery]:
    return Delivery.objects.filter(REFUSED, source=source).order_by("received_at", "id")


def well_formed(source: Source) -> QuerySet[Delivery]:
    """The refusals that could be genuine."""
    return held(source).filter(RECOVERABLE, erased_at=None)


def release(source: Source, deliveries: Iterable[Delivery]) -> None:
    """Give back the room of locked deliveries that leave the quarantine in this transaction."""
    counts, charges = Counter[str](), Counter[str]()
    for delivery in deliveries:
        if delivery.allowance and delivery.charge:
            counts[delivery.allowance] += 1
            charges[delivery.allowance] += delivery.charge
    for allowance in sorted(counts):  # The order in which the endpoint locks them.
        source.quarantines.filter(allowance=allowance).update(
            deliveries=F("deliveries") - counts[allowance], used=F("used") - charges[allowance]
        )


@transaction.atomic
def discard(actor: Actor, source: Source, allowance: Allowance, reason: str, now: datetime) -> None:
    """Have expiry empty an allowance now, to make room after a flood."""
    record(actor, "quarantine.discard", source, required_reason(reason), allowance=allowance)
    source.quarantines.filter(allowance=allowance).update(discard_before=now)
    wake()


def expire(now: datetime) -> bool:
    """Delete a batch of each source's old refusals, skipping sources whose recovery is under way."""
    oldest = now - timedelta(days=settings.RECIBO_QUARANTINE_DAYS)
    more = False
    for source in Source.objects.prefetch_related("quarantines"):
        if source.recoveries.filter(finished_at=None).exists():
            continue
        more |= _delete(source, held(source).filter(received_at__lt=oldest))
        for part in source.quarantines.all():
            if before := part.discard_before:
                doomed = held(source).filter(allowance=part.allowance, received_at__lt=before)
                more |= _delete(source, doomed)
                if not doomed.exists():
                    Quarantine.objects.filter(pk=part.pk, discard_before=before).update(discard_before=None)
    return more


@transaction.atomic
def _delete(source: Source, deliveries: QuerySet[Delivery]) -> bool:
    # Under the lock the verdict is read again, so a delivery that was recovered meanwhile is not among these.
    batch = list(
        deliveries.select_for_update(skip_locked=True).only("received_at", "verdict", "allowance", "charge")[:BATCH]
    )
    if batch:
        # Nothing refers to a refused delivery, and `delete` would scan the events to find that out.
        Delivery.objects.filter(pk__in=[delivery.pk for delivery in batch])._raw_delete("default")
        release(source, batch)
        for (hour, verdict), count in sorted(Counter((one.hour, one.verdict) for one in batch).items()):
            source.tallies.filter(hour=hour, verdict=verdict).update(dropped=F("dropped") + count)
    return len(batch) == BATCH
