"""What people do with items. Each action takes one item, or many of one kind."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.attention.checking import lock_items
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Item, Items


def take(actor: Actor, items: Items, note: str = "", from_user: int | None = None) -> int:
    """Take the items that `from_user` has or, by default, those that nobody has."""
    return _change(actor, "attention.take", items.filter(taken_by=from_user), note, taken_by=actor.user)


def release(actor: Actor, items: Items, note: str = "") -> int:
    return _change(actor, "attention.release", items.filter(taken_by=actor.user), note, taken_by=None)


def snooze(actor: Actor, items: Items, span: timedelta, now: datetime, note: str = "") -> int:
    return _change(actor, "attention.snooze", items.waiting(now), note, snoozed_until=now + span)


def dismiss(actor: Actor, items: Items, now: datetime, note: str, seen_at: datetime | None = None) -> int:
    """Hide items until their cause changes or grows. Items that changed after `seen_at` are not dismissed."""
    if not note.strip():
        raise ActionError(_("Write a note that says why this needs no more attention."))
    items = items.filter(dismissed_at=None)
    if seen_at:
        items = items.exclude(changed_at__gt=seen_at)
    return _change(actor, "attention.dismiss", items, note, dismissed_at=now, snoozed_until=None, news=None)


def restore(actor: Actor, items: Items, note: str = "") -> int:
    hidden = items.exclude(dismissed_at=None, snoozed_until=None)
    return _change(actor, "attention.restore", hidden, note, dismissed_at=None, snoozed_until=None)


@transaction.atomic
def _change(actor: Actor, action: str, items: Items, note: str, **values: Any) -> int:
    lock_items(wait=True)
    items, note = items.live(), note.strip()
    found = items.aggregate(count=Count("pk"), last=Max("pk"))
    if not found["count"]:
        raise ActionError(_("Nothing was done: this has changed since the page was shown. Look at it again."))
    last = Item.objects.get(pk=found["last"])
    items.update(**values, **{"note": note} if note else {})
    until = {"until": at.isoformat()} if (at := values.get("snoozed_until")) else {}
    audit.record(
        actor, action, last if found["count"] == 1 else None, note, kind=last.kind, items=found["count"], **until
    )
    return int(found["count"])
