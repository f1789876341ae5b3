"""Each channel gets its messages in order, and at least once. One that is down holds up no other."""

import logging
from datetime import datetime, timedelta
from hashlib import sha256

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from ingest.models.attention import Notification

FIRST_WAIT = timedelta(seconds=30)
LONGEST_WAIT = timedelta(minutes=15)
KEPT = timedelta(days=3)  # Sent or not.

logger = logging.getLogger(__name__)


def channels() -> dict[str, str]:
    """Each URL by the digest that stands for it in the database."""
    return {sha256(url.encode()).hexdigest(): url for url in settings.RECIBO_NOTIFY}


def unsent() -> QuerySet[Notification]:
    return Notification.objects.filter(due_at__isnull=False, channel__in=channels())


def send_next(now: datetime) -> bool:
    """Try one message, and say whether there was one."""
    Notification.objects.filter(created_at__lt=now - KEPT).delete()
    first_of_each = list(unsent().order_by("channel", "pk").distinct("channel").values_list("pk", flat=True))
    with transaction.atomic():
        due = Notification.objects.filter(pk__in=first_of_each, due_at__lte=now).order_by("attempts", "pk")
        if not (message := due.select_for_update(skip_locked=True).first()):
            return False
        sent = notify(channels()[message.channel], message.title, message.body)
        message.due_at = None if sent else now + min(FIRST_WAIT * 2 ** min(message.attempts, 10), LONGEST_WAIT)
        message.attempts += 1
        message.save(update_fields=["due_at", "attempts"])
    return True


def notify(url: str, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat  # It is slow to import, and most turns have nothing to send.

    channel = Apprise()
    sent = bool(channel.add(url) and channel.notify(title=title, body=body, body_format=NotifyFormat.TEXT))
    if not sent:
        logger.warning(
            "A channel did not take a notification" if channel else "A channel's URL is not one that Apprise knows",
            extra={"channel": settings.RECIBO_NOTIFY.index(url) + 1},
        )
    return sent
