"""A dead or stuck worker cannot report itself, so the web server checks and notifies in its place."""

import logging
import threading
import time
from datetime import datetime
from functools import cache

from django.conf import settings
from django.db import connection
from django.utils import timezone

from ingest.actions import attention, notifications
from ingest.models.attention import LastCheck
from ingest.models.workers import SILENCE, Worker

SECONDS = 20 * settings.RECIBO_TIME_SCALE

logger = logging.getLogger(__name__)


@cache
def start() -> None:
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def look(now: datetime) -> None:
    if not Worker.objects.alive(now).exists() or LastCheck.objects.filter(at__lt=now - 2 * SILENCE).exists():
        attention.check(now)
        while notifications.send(now):
            pass


def _watch() -> None:
    while True:
        time.sleep(SECONDS)
        try:
            look(timezone.now())
        except Exception:
            logger.exception("Could not look for a live worker")
        finally:
            connection.close()
