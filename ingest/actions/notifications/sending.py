"""Each channel gets its messages in order, and at least once. One that is down holds up no other."""

import logging
from datetime import datetime, timedelta
from hashlib import sha256

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Notification

FIRST_WAIT = timedelta(seconds=30) * settings.RECIBO_TIME_SCALE
LONGEST_WAIT = timedelta(minutes=15) * settings.RECIBO_TIME_SCALE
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
        sent = _notify(channels()[message.channel], message.title, message.body)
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


def _notify(url: str, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat  # It is slow to import, and most turns have nothing to send.

    channel = Apprise()
    sent = bool(channel.add(url) and channel.notify(title=title, body=body, body_format=NotifyFormat.TEXT))
    if not sent:
        logger.warning(
            "A channel did not take a notification" if channel else "A channel's URL is not one that Apprise knows",
            extra={"channel": settings.RECIBO_NOTIFY.index(url) + 1},
        )
    return sent
