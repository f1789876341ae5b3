"""Opens an item for each new cause, and closes those whose cause is gone."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Case, OuterRef, Value, When
from django.db.models.functions import Coalesce

from ingest.actions.attention.causes import Cause, Few, Many
from ingest.actions.attention.kinds import KINDS
from ingest.models import bulk
from ingest.models.attention import Concern, Item, Items, LastCheck, News
from ingest.models.deliveries import Unread
from ingest.models.sources import Source

BATCH = 2000
INTERVAL = timedelta(seconds=5) * settings.RECIBO_TIME_SCALE  # Between checks, however many workers there are.
LASTING = timedelta(seconds=14) * settings.RECIBO_TIME_SCALE
BEHIND = timedelta(minutes=1)
KEPT = timedelta(days=90)

# A dismissed item reopens when its cause changes or grows. Until then it keeps the size that was dismissed.
_CHANGED = "(stored.mark <> excluded.mark OR excluded.size > stored.size)"
_REVIVED = f"stored.dismissed_at IS NOT NULL AND {_CHANGED}"
_UPDATE = f"""(kind, key) WHERE closed_at IS NULL DO UPDATE SET
    mark = excluded.mark, due_at = excluded.due_at, details = excluded.details,
    size = CASE WHEN stored.dismissed_at IS NULL THEN excluded.size ELSE greatest(stored.size, excluded.size) END,
    changed_at = CASE WHEN {_CHANGED} THEN excluded.opened_at ELSE stored.changed_at END,
    reminded = stored.reminded AND stored.due_at = excluded.due_at,
    news = CASE WHEN {_REVIVED} THEN excluded.news ELSE stored.news END,
    dismissed_at = CASE WHEN {_REVIVED} THEN NULL ELSE stored.dismissed_at END
WHERE (stored.mark, stored.size, stored.due_at, stored.details)
    IS DISTINCT FROM (excluded.mark, excluded.size, excluded.due_at, excluded.details)
"""


@transaction.atomic
def check(now: datetime) -> None:
    """One transaction, so that a burst of items appears at once and makes one notification."""
    if not lock_items(wait=False) or LastCheck.objects.filter(at__gt=now - INTERVAL, at__lte=now).exists():
        return
    _follow_merges(now)
    behind = _sources_behind(now)
    earlier, suspected = LastCheck.objects.values_list("suspected", flat=True).first() or {}, {}
    for concern, kind in KINDS.items():
        gone, causes = kind.causes.compare(Item.objects.live().filter(kind=concern), now)
        _close(gone, now)
        if isinstance(kind.causes, Many) and kind.causes.overdue:
            causes = (cause for cause in causes if cause.source_id not in behind)
        if isinstance(kind.causes, Few) and kind.causes.must_last and causes:
            suspected[concern] = earlier.get(concern, now.timestamp())
            if suspected[concern] > (now - LASTING).timestamp():
                continue
        _write(concern, causes, now)
    _link_successors(now)
    _remind(now)
    Item.objects.filter(closed_at__lt=now - KEPT).delete()
    LastCheck.objects.update_or_create(pk=1, defaults={"at": now, "suspected": suspected})


def lock_items(wait: bool) -> bool:
    """Become the only writer of items until this transaction ends. Returns whether the lock was taken."""
    lock = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {lock}(hashtextextended('recibo.attention', 0))")
        return cursor.fetchone()[0] is not False


def _follow_merges(now: datetime) -> None:
    """Move a merged payment's items to the surviving payment. If that has one of the kind, merge the two items."""
    live = Item.objects.live()
    while moving := list(live.filter(payment__merged_into__isnull=False).select_related("payment")[:BATCH]):
        for item in moving:
            assert item.payment
            joined = item.payment.merged_into_id
            if twin := live.filter(kind=item.kind, key=str(joined)).first():
                live.filter(pk=item.pk).update(closed_at=now, news=None, continued_in=twin.pk)
                live.filter(pk=twin.pk).update(
                    taken_by=twin.taken_by_id or item.taken_by_id,
                    note=twin.note or item.note,
                    announced=twin.announced or item.announced,
                )
            else:
                live.filter(pk=item.pk).update(payment=joined, key=str(joined))


def _sources_behind(now: datetime) -> set[int]:
    """The sources with old unread deliveries, which may hold the ending of a payout that only looks late."""
    waiting = Source.objects.filter(bulk.ExistsByRow(Unread.objects.filter(source=OuterRef("pk"))))
    oldest = {
        source: Unread.objects.filter(source=source).order_by("pk").values_list("delivery__received_at").first()
        for source in waiting.values_list("pk", flat=True)
    }
    return {source for source, row in oldest.items() if row and row[0] < now - BEHIND}


def _close(items: Items, now: datetime) -> None:
    items.update(closed_at=now, news=Case(When(announced=True, dismissed_at=None, then=Value(News.CLEARED.value))))


def _write(concern: Concern, causes: Iterable[Cause], now: datetime) -> None:
    common = {"kind": concern, "opened_at": now, "news": News.OPENED}
    rows = ({**common, **{name: getattr(cause, name) for name in cause.__slots__}} for cause in causes)
    while batch := list(islice(rows, BATCH)):
        bulk.insert(Item, batch, _UPDATE)


def _link_successors(now: datetime) -> None:
    """Link each item just closed to one that replaced it, so that a problem which only changed is not "cleared"."""
    for item in Item.objects.filter(closed_at=now, kind__in=[name for name, kind in KINDS.items() if kind.successors]):
        successors = Item.objects.live().filter(kind__in=KINDS[Concern(item.kind)].successors, source=item.source_id)
        if handler := item.details.get("handler"):
            successors = successors.filter(details__handler=handler)
        if successor := successors.exclude(kind=item.kind, opened_at__lte=item.opened_at).last():
            Item.objects.filter(pk=item.pk).update(continued_in=successor.pk, news=None)


def _remind(now: datetime) -> None:
    """A nearing deadline ends a snooze. An item not yet announced gets no reminder: its first message has the date."""
    near = now + timedelta(hours=settings.RECIBO_DEADLINE_HOURS)
    Item.objects.live().filter(kind=Concern.DISPUTE, dismissed_at=None, reminded=False, due_at__lte=near).update(
        reminded=True, snoozed_until=None, news=Coalesce("news", Value(News.DEADLINE.value))
    )
