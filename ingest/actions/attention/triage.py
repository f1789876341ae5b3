"""What people do with items. Each action takes one item, or every item of a storm."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Max
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.attention.checking import take_turn
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Item, Items


def take(actor: Actor, items: Items, note: str = "") -> int:
    return _change(actor, "attention.take", items, note, taken_by=actor.user)


def release(actor: Actor, items: Items, note: str = "") -> int:
    return _change(actor, "attention.release", items, note, taken_by=None)


def snooze(actor: Actor, items: Items, span: timedelta, now: datetime, note: str = "") -> int:
    return _change(actor, "attention.snooze", items.filter(dismissed_at=None), note, snoozed_until=now + span)


def dismiss(actor: Actor, items: Items, now: datetime, note: str) -> int:
    """They stay out of the queue until their cause changes."""
    if not note.strip():
        raise ActionError(_("Write a note that says why this needs no more attention."))
    items = items.filter(dismissed_at=None)
    return _change(actor, "attention.dismiss", items, note, dismissed_at=now, snoozed_until=None, news=None)


def restore(actor: Actor, items: Items, note: str = "") -> int:
    return _change(actor, "attention.restore", items, note, dismissed_at=None, snoozed_until=None)


@transaction.atomic
def _change(actor: Actor, action: str, items: Items, note: str, **values: Any) -> int:
    take_turn(wait=True)
    items, note = items.live(), note.strip()
    found = items.aggregate(count=Count("pk"), last=Max("pk"))
    if not found["count"]:
        raise ActionError(_("Nothing was changed: this has cleared, or somebody has dismissed it."))
    last = Item.objects.get(pk=found["last"])
    items.update(**values, **{"note": note} if note else {})
    until = {"until": at.isoformat()} if (at := values.get("snoozed_until")) else {}
    audit.record(
        actor, action, last if found["count"] == 1 else None, note, kind=last.kind, items=found["count"], **until
    )
    return int(found["count"])
