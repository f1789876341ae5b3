"""A dead worker cannot report itself, so while there is none the web server checks and notifies in its place."""

import logging
import threading
import time
from datetime import datetime
from functools import cache

from django.conf import settings
from django.db import connection
from django.utils import timezone

from ingest.actions import attention, notifications
from ingest.actions.attention.pipeline import has_worker

SECONDS = 20 * settings.RECIBO_TIME_SCALE

logger = logging.getLogger(__name__)


@cache
def start() -> None:
    threading.Thread(target=_watch, name="watchdog", daemon=True).start()


def look(now: datetime, missing_before: bool) -> bool:
    """Say whether workers are missing. Missing once may be a restart."""
    missing = not has_worker(now)
    if missing and missing_before:
        attention.check(now)
        while notifications.send(now):
            pass
    return missing


def _watch() -> None:
    missing = False
    while True:
        time.sleep(SECONDS)
        try:
            missing = look(timezone.now(), missing)
        except Exception:
            missing = False
            logger.exception("Could not look for a live worker")
        finally:
            connection.close()
