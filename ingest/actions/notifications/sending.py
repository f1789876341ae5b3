"""Each recipient gets each message at least once. One that fails holds up only the "cleared" that follows it."""

import logging
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import translation
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import News, Notification

FIRST_WAIT = timedelta(seconds=30) * settings.RECIBO_TIME_SCALE
LONGEST_WAIT = timedelta(minutes=15) * settings.RECIBO_TIME_SCALE
KEPT = timedelta(days=3)  # Sent or not.

logger = logging.getLogger(__name__)


def channels() -> dict[str, str]:
    """Each URL by the digest that stands for it in the database."""
    return {sha256(url.encode()).hexdigest(): url for url in settings.RECIBO_NOTIFY}


def recipients(url: str) -> list[int | None]:
    """Apprise gives one result for a whole URL. So where that names several recipients, each is sent to apart."""
    targets = getattr(_service(url), "targets", None)
    return [*range(len(targets))] if isinstance(targets, list) and len(targets) > 1 else [None]


def unsent() -> QuerySet[Notification]:
    return Notification.objects.filter(due_at__isnull=False, channel__in=channels())


def send_next(now: datetime) -> bool:
    """Try one message, and say whether there was one."""
    Notification.objects.filter(created_at__lt=now - KEPT).delete()
    messages = unsent().alias(place=Coalesce("recipient", Value(-1), output_field=IntegerField()))
    earlier = messages.filter(
        channel=OuterRef("channel"), place=OuterRef("place"), kind=OuterRef("kind"), pk__lt=OuterRef("pk")
    )
    with transaction.atomic():
        due = messages.filter(~Q(news=News.CLEARED) | ~Exists(earlier), due_at__lte=now).order_by("attempts", "pk")
        if not (message := due.select_for_update(skip_locked=True).first()):
            return False
        if sent := _notify(channels()[message.channel], message.title, message.body, message.recipient):
            # Drop older unsent "cleared" messages of this kind: arriving after this one, they would be false.
            alike = unsent().filter(channel=message.channel, recipient=message.recipient, kind=message.kind)
            alike.filter(news=News.CLEARED, pk__lt=message.pk).delete()
        message.due_at = None if sent else now + min(FIRST_WAIT * 2 ** min(message.attempts, 10), LONGEST_WAIT)
        message.attempts += 1
        message.save(update_fields=["due_at", "attempts"])
    return True


def send_test(actor: Actor) -> list[int]:
    """Send a test to each channel now, and give the positions of those that did not take it."""
    if not settings.RECIBO_NOTIFY:
        raise ActionError(_("There is no channel to test. Set RECIBO_NOTIFY."))
    audit.record(actor, "notification.test")
    with translation.override(settings.RECIBO_NOTIFY_LANGUAGE):
        title, body = "[Recibo] " + _("Test"), _("This channel will be told what needs attention.")
    return [number for number, url in enumerate(settings.RECIBO_NOTIFY, 1) if not _notify(url, title, body)]


def _service(url: str) -> Any:
    from apprise import Apprise  # It is slow to import, and most turns have nothing to send.

    return Apprise.instantiate(url)


def _notify(url: str, title: str, body: str, recipient: int | None = None) -> bool:
    from apprise import Apprise, NotifyFormat

    service, channel = _service(url), Apprise()
    where = {"channel": settings.RECIBO_NOTIFY.index(url) + 1}
    if service is None:
        logger.warning("A channel's URL is not one that Apprise knows", extra=where)
        return False
    if recipient is not None:
        service.targets = [service.targets[recipient]]
        where["recipient"] = recipient + 1
    sent = bool(channel.add(service) and channel.notify(title=title, body=body, body_format=NotifyFormat.TEXT))
    if not sent:
        logger.warning("A channel did not take a notification", extra=where)
    return sent
