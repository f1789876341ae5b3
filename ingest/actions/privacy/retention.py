"""Erases by age, a small batch at a time. A payment goes whole once its first delivery is old enough."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet

from ingest.actions import audit, projection
from ingest.actions.erasers import deferring, ledgers, notes, payments
from ingest.actions.erasers.counts import Batch, Erased
from ingest.models.audit import TypedReason
from ingest.models.deliveries import Delivery, Unread
from ingest.models.erasures import Retention
from ingest.models.events import AnyReading
from ingest.models.reconciliations import Reconciliation
from ingest.models.sources import Source

BATCH = 100  # Deliveries that are erased while the source's inbox waits. Receiving never does.
LOOKED_AT = 5000
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Status:
    source: Source
    erased: int
    reached: datetime | None  # The deliveries up to this time have been gone through.
    deferred: int
    is_behind: bool


def cutoff(now: datetime) -> datetime | None:
    return now - timedelta(days=settings.RECIBO_RETAIN_DAYS) if settings.RECIBO_RETAIN_DAYS else None


def erase_old(now: datetime) -> bool:
    """One batch of each source. Returns whether more is waiting."""
    if not (before := cutoff(now)):
        return False
    more = [_step(source, before, now) for source in Source.objects.order_by("pk") if source.rules.installed]
    if not any(more):
        _erase_texts(before)
    return any(more)


def statuses(now: datetime) -> list[Status]:
    if not (before := cutoff(now)):
        return []
    rows, found = Retention.objects.in_bulk(), []
    for source in Source.objects.order_by("name"):
        row = rows.get(source.pk) or Retention(source=source)
        deferred = len(row.deferred_payments) + len(row.deferred_deliveries)
        found.append(Status(source, row.erased, row.after_time, deferred, _ahead(row, before).exists()))
    return found


def _step(source: Source, before: datetime, now: datetime) -> bool:
    with projection.writing(source):
        row, _created = Retention.objects.get_or_create(source=source, defaults={"started_at": now})
        ahead = list(_ahead(row, before).values_list("id", "received_at", "erased_at")[:LOOKED_AT])
        due = [place for place, (_pk, _at, erased_at) in enumerate(ahead) if not erased_at][: BATCH + 1]
        ahead, batch = ahead[: due[BATCH]] if len(due) > BATCH else ahead, Batch(source, now)
        if ahead:
            _erase(batch, row, [ahead[place][0] for place in due[:BATCH]])
            row.after_id, row.after_time = ahead[-1][:2]
        else:
            _retry_deferred(batch, row, before)
        row.erased += batch.counts[Erased.DELIVERIES] + batch.counts[Erased.REFUSALS]
        if not ahead and row.started_at < now - DAY:
            payments.erase_payments(batch, notes.rows_written_on(source, before))  # Some were erased before that.
            row.started_at, row.after_time, row.after_id = now, None, 0
        if row.erased > row.audited and (not row.audited_at or row.audited_at < now - DAY) and not ahead:
            details = {"deliveries": row.erased - row.audited, "days": settings.RECIBO_RETAIN_DAYS}
            audit.record(audit.Actor.system(), "retention.erase", source, "", **details)
            row.audited, row.audited_at = row.erased, now
        row.save()
    return bool(ahead)


def _ahead(row: Retention, before: datetime) -> QuerySet[Delivery]:
    deliveries = Delivery.objects.filter(source=row.source_id, received_at__lt=before).order_by("received_at", "id")
    if time := row.after_time:
        return deliveries.filter(Q(received_at__gt=time) | Q(id__gt=row.after_id), received_at__gte=time)
    return deliveries


def _erase(batch: Batch, row: Retention, delivery_ids: list[int]) -> None:
    """The inbox moves the cursor back when it reads an old delivery, so an unread one can be passed over."""
    ids = set(delivery_ids) - set(Unread.objects.filter(delivery_id__any=delivery_ids).values_list("pk", flat=True))
    readings = AnyReading.objects.filter(delivery_id__any=ids)
    found = list(readings.values_list("delivery", "duplicate", "event__request", "event__payment"))
    in_payments = [
        (pk, request or payment) for pk, how, request, payment in found if payment and how in (None, "plain")
    ]
    waiting = payments.erase_payments(batch, {row_id for _pk, row_id in in_payments})
    others = {pk for pk, how, _request, payment in found if not payment or how not in (None, "plain")}
    loose = others | (ids - {pk for pk, _row_id in in_payments})
    row.deferred_payments = sorted({*row.deferred_payments, *waiting})
    row.deferred_deliveries = sorted({*row.deferred_deliveries, *payments.erase_loose(batch, loose, _all)})


def _retry_deferred(batch: Batch, row: Retention, before: datetime) -> None:
    """What the setting no longer makes old, since it was raised, stays."""
    free = sorted(set(row.deferred_payments) - deferring.deferred(row.deferred_payments))[:BATCH]
    old = deferring.events_of(free).filter(received_at__lt=before).values_list("request_id", "payment_id")
    payments.erase_payments(batch, {request or payment for request, payment in old if payment} & set(free))
    row.deferred_payments = sorted(set(row.deferred_payments).difference(free))
    if row.deferred_deliveries and payments.any_loose_is_free(row.deferred_deliveries, _all):
        still = Delivery.objects.filter(id__any=row.deferred_deliveries, received_at__lt=before)
        row.deferred_deliveries = sorted(payments.erase_loose(batch, list(still.values_list("id", flat=True)), _all))


def _erase_texts(before: datetime) -> None:
    """Ledgers name many people, so under any hold they wait for their usual expiry."""
    held = deferring.held_people()
    typed = TypedReason.objects.filter(entry__at__lt=before).values_list("pk", "text")
    TypedReason.objects.filter(pk__any=[pk for pk, text in typed if not (held and held.is_mentioned_in(text))]).delete()
    old = Reconciliation.objects.filter(created_at__lt=before, file__isnull=False)
    if not held and old.exists():
        ledgers.erase_files(old)


def _all(_event: object) -> bool:
    return True
