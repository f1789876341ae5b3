"""What Recibo asks by itself: about late payouts and overdue expectations, and each night about the last days."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Max, OuterRef, Q, QuerySet

from ingest.actions.attention import money
from ingest.actions.lookups import sweeps
from ingest.actions.waking import wake
from ingest.models.bulk import ExistsByRow
from ingest.models.events import Event
from ingest.models.expectations import Expectation
from ingest.models.lookups import UNFINISHED, ApiAccess, Lookup, Sweep, SweptPage
from ingest.models.sources import Source
from ingest.rules.providers.api import DAY
from ingest.rules.troubles import doubled

FIRST_PAUSE, LONGEST_PAUSE = timedelta(minutes=5) * settings.RECIBO_TIME_SCALE, timedelta(days=1)
MOST_TIMES = 40  # About a month.
# Asking about a payout that is only known from old history would run handlers for money that was dealt with long ago.
HEARD_OF_WITHIN = timedelta(days=30)
MOST_WAITING = 20  # For each source, so that a person's look-up is never far back in the queue.
NIGHT = time(3)
FIRST_RETRY, LONGEST_RETRY = timedelta(minutes=30), timedelta(hours=8)
FURTHEST_BACK = timedelta(days=30)
KEPT = timedelta(days=90)


@transaction.atomic
def ask_what_is_due(now: datetime) -> None:
    # The lock keeps two workers from starting the same work.
    accesses = ApiAccess.objects.select_for_update(of=["self"], skip_locked=True).exclude(resting_until__gt=now)
    for access in accesses.select_related("source").only("source"):
        _ask_about_late(access.source, now)
        if not access.source.archived_at:
            _sweep_nightly(access.source, now)


def forget_old(now: datetime) -> None:
    """Checked days are kept for good."""
    SweptPage.objects.filter(sweep__finished_at__isnull=False).delete()
    old = Lookup.objects.filter(finished_at__lt=now - KEPT).exclude(times__gte=MOST_TIMES)
    Lookup.objects.filter(pk__in=list(old.values_list("pk", flat=True)[:1000])).delete()
    Sweep.objects.filter(finished_at__lt=now - KEPT).delete()


def _ask_about_late(source: Source, now: datetime) -> None:
    own = Lookup.objects.filter(source=source, requested_by=None)
    resting = own.filter(UNFINISHED | Q(again_at__gt=now) | Q(times__gte=MOST_TIMES))
    room = MOST_WAITING - own.filter(UNFINISHED).count()
    late = chain(_overdue_expectations(source, resting, now), _stuck_payouts(source, resting, now))
    for subject in list(islice(late, max(room, 0))):
        lookup = own.filter(**subject).first() or Lookup(source=source, **subject)
        lookup.times += 1
        lookup.created_at, lookup.due_at, lookup.tries = now, now, 0
        lookup.again_at = now + doubled(FIRST_PAUSE, lookup.times, LONGEST_PAUSE)
        lookup.finished_at = lookup.answer = lookup.state = lookup.trouble = lookup.trouble_number = None
        lookup.save()
        wake()


def _overdue_expectations(source: Source, resting: QuerySet[Lookup], now: datetime) -> Iterator[dict[str, Any]]:
    same = resting.filter(payment=None, external_id=OuterRef("external_id"), direction=OuterRef("direction"))
    overdue = Expectation.objects.overdue(now).filter(source=source).exclude(ExistsByRow(same))
    for subject in overdue.order_by().values("external_id", "direction").distinct()[:MOST_WAITING]:
        yield {"payment": None, **subject}


def _stuck_payouts(source: Source, resting: QuerySet[Lookup], now: datetime) -> Iterator[dict[str, Any]]:
    lately = Event.objects.filter(payment=OuterRef("pk"), received_at__gt=now - HEARD_OF_WITHIN)
    for stuck in (money.processing, money.queued, money.held):
        payouts = stuck(now).filter(ExistsByRow(lately), source=source)
        for payment in payouts.exclude(ExistsByRow(resting.filter(payment=OuterRef("pk"))))[:MOST_WAITING]:
            yield {"payment": payment}


def _sweep_nightly(source: Source, now: datetime) -> None:
    """It also takes in the nights that were missed. Days from before the source existed are swept only on request."""
    zone, nightly = ZoneInfo(source.time_zone), source.sweeps.filter(requested_by=None)
    local = now.astimezone(zone)
    last = local.date() - DAY * (1 if local.time() >= NIGHT else 2)
    tonight = list(nightly.filter(UNFINISHED | Q(last_day__gte=last)).order_by("-id"))
    if tonight:
        failed_at = tonight[0].finished_at if tonight[0].trouble else None
        if not failed_at or now < failed_at + doubled(FIRST_RETRY, len(tonight), LONGEST_RETRY):
            return
    first = last - DAY * (settings.RECIBO_SWEEP_DAYS - 1)
    if reached := nightly.aggregate(day=Max("next_day"))["day"]:
        first = min(first, max(reached, last - FURTHEST_BACK))
    if (first := max(first, source.day_of(source.created_at) + DAY)) <= last:
        sweeps.create(source, first, last, now)
