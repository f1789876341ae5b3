"""Exports that a job makes: their queue, their lease, and their stored files. The dashboard says what is in them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO

from django.conf import settings
from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ingest.actions.errors import ActionError
from ingest.actions.waking import wake
from ingest.models.exports import Export, ExportPart
from ingest.models.people import User
from ingest.scope import unscoped

KEPT = timedelta(hours=24)
LEASE = timedelta(seconds=60) * settings.RECIBO_TIME_SCALE
HEARTBEAT = 1 * settings.RECIBO_TIME_SCALE  # Seconds.
MOST_ATTEMPTS = 3
MOST_WAITING = 25  # Of one user.
PART = 2**20  # Bytes.

FAILED = gettext_noop("The file could not be made. The cause is in the worker's log.")
GAVE_UP = gettext_noop("The job was interrupted three times. Export a shorter period.")
ERASED = gettext_noop("The file was discarded, because personal data was erased. Export it again.")

log = logging.getLogger(__name__)


@dataclass
class Progress:
    rows: int | None = None
    done: int = 0
    is_wanted: bool = True


Writer = Callable[[Export, Progress], Iterator[bytes]]


@transaction.atomic
def request(user: User, name: str, now: datetime, **asked: str) -> Export:
    """Asking again for a file that is being made gives that one."""
    User.objects.select_for_update(no_key=True).filter(pk=user.pk).exists()
    waiting = user.exports.filter(finished_at=None)
    if same := waiting.filter(**asked).first():
        return same
    if waiting.count() >= MOST_WAITING:
        raise ActionError(_("You have too many exports under way. Wait for them, or cancel some."))
    wake()
    return user.exports.create(name=name, created_at=now, expires_at=now + KEPT, **asked)


def due() -> QuerySet[Export]:
    """Each user's oldest, so that users take turns."""
    unfinished = Export.objects.filter(finished_at=None)
    oldest = unfinished.values("user").annotate(oldest=Min("pk")).values("oldest")
    return unfinished.filter(Q(leased_until=None) | Q(leased_until__lt=timezone.now()), pk__in=oldest)


def make(export: Export, now: datetime) -> None:
    unclaimed = due().filter(pk=export.pk, attempts=export.attempts)
    if not unclaimed.update(attempts=F("attempts") + 1, leased_until=now + LEASE):
        return
    own = Export.objects.filter(pk=export.pk, attempts=export.attempts + 1, finished_at=None)
    write: Writer = import_string(settings.EXPORT_WRITER)
    try:
        if export.attempts >= MOST_ATTEMPTS:
            raise ActionError(GAVE_UP)
        with TemporaryFile(prefix="recibo-export-") as file:
            with _reporting(own) as progress:
                for chunk in write(export, progress):
                    if not progress.is_wanted:
                        return
                    file.write(chunk)
            _store(own, file, progress)
    except (OperationalError, InterfaceError):
        raise  # Another job starts afresh when the lease ends.
    except ActionError as refusal:
        own.update(error=str(refusal), finished_at=timezone.now())
    except Exception:
        log.exception("An export failed", extra={"export": export.pk})
        own.update(error=FAILED, finished_at=timezone.now())


def expire(now: datetime) -> None:
    remove(Export.objects.filter(expires_at__lte=now))


@transaction.atomic
def remove(exports: QuerySet[Export]) -> None:
    """A job that is making one of them stops at its next heartbeat."""
    Export.objects.filter(pk__any=list(exports.select_for_update().values_list("pk", flat=True))).delete()


@unscoped()
@transaction.atomic
def discard_all() -> None:
    """After an erasure, since any file may name the person. Their rows stay, to say why."""
    Export.objects.update(query="", size=None, error=ERASED, finished_at=timezone.now())
    ExportPart.objects.all().delete()


@contextmanager
def _reporting(own: QuerySet[Export]) -> Iterator[Progress]:
    """A thread stores the progress and renews the lease, also while one long query or the final packing runs."""
    progress, ended = Progress(), Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT):
            with suppress(Error):
                if not own.update(rows=progress.rows, done=progress.done, leased_until=timezone.now() + LEASE):
                    progress.is_wanted = False
                continue
            connection.close()  # The next beat connects again.
        connection.close()

    thread = Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        ended.set()
        thread.join()


@transaction.atomic
def _store(own: QuerySet[Export], file: IO[bytes], progress: Progress) -> None:
    if export := own.select_for_update().first():
        size, now = file.tell(), timezone.now()
        file.seek(0)
        for number, content in enumerate(iter(partial(file.read, PART), b"")):
            export.parts.create(number=number, content=content)
        own.update(rows=progress.rows, done=progress.rows or 0, size=size, finished_at=now, expires_at=now + KEPT)
