"""What look-ups and sweeps share: one process takes a step at a time, and a failed step is retried or ends the job."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import TypeVar

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from ingest.actions.lookups.client import Client
from ingest.models.lookups import UNFINISHED, ApiAccess, Job, Lookup
from ingest.rules.troubles import TRIES, Failure, Held, Trouble, doubled

J = TypeVar("J", bound=Job)

LEASE = timedelta(minutes=2)
FIRST_RETRY = timedelta(seconds=2) * settings.RECIBO_TIME_SCALE
FIRST_REST, LONGEST_REST = timedelta(minutes=1) * settings.RECIBO_TIME_SCALE, timedelta(hours=1)
PATIENCE = timedelta(seconds=90)  # A person is told of a longer Retry-After, and not kept waiting.

log = logging.getLogger(__name__)


class Overtaken(Exception):
    """The job was stopped during the step, or its lease ran out and another process took it."""


def due(model: type[J], now: datetime | None = None) -> QuerySet[J]:
    now = now or timezone.now()
    jobs = model._default_manager.filter(UNFINISHED, due_at__lte=now)
    return jobs.exclude(requested_by=None, source__in=ApiAccess.objects.filter(resting_until__gt=now).values("source"))


def step(job: J, now: datetime, work: Callable[[J, Client], None]) -> bool:
    """`work` makes its calls, and then writes inside `saving`. Returns whether the next step can follow at once."""
    is_taken = due(type(job), now).filter(pk=job.pk).update(due_at=now + LEASE)
    job.refresh_from_db()
    if not is_taken:
        return False
    access, client = ApiAccess.objects.select_related("source").filter(source=job.source_id).first(), None
    with suppress(Overtaken):
        try:
            if not access:
                raise Failure(Trouble.STOPPED)
            client = Client(access, now, is_bulk=not (isinstance(job, Lookup) and job.requested_by))
            job.source, job.tries, job.trouble, job.trouble_number = access.source, 0, None, None
            work(job, client)
            if job.trouble:
                note_failure(access, Failure(Trouble(job.trouble), job.trouble_number), client.now)
            elif job.finished_at:
                note_answer(access, client.now)
            return not job.finished_at
        except (Overtaken, OperationalError, InterfaceError, InternalError):
            raise
        except Held as held:
            _wait(job, now, held)
        except Failure as failure:
            _fail(job, now, client, failure)
        except Exception:
            log.exception("Asking a provider failed.", extra={"source": job.source_id})
            _fail(job, now, client, Failure(Trouble.FAULT))
    job.refresh_from_db()
    return False


@contextmanager
def saving(job: Job, now: datetime) -> Iterator[None]:
    """A transaction that saves the job with what its step found, and gives up the lease."""
    with transaction.atomic():
        if not type(job)._default_manager.select_for_update().filter(UNFINISHED, pk=job.pk, due_at=job.due_at):
            raise Overtaken
        job.due_at = now
        yield
        job.save()


def note_answer(access: ApiAccess, now: datetime) -> None:
    cleared = dict.fromkeys(["trouble", "trouble_number", "failing_since", "resting_until"])
    ApiAccess.objects.filter(pk=access.pk, set_at=access.set_at).update(answered_at=now, failures=0, **cleared)


@transaction.atomic
def note_failure(access: ApiAccess, failure: Failure, now: datetime) -> None:
    """Shows the failure on the source, and lets the API rest, so that a hanging one takes little of a worker's time."""
    rows = ApiAccess.objects.filter(pk=access.pk, set_at=access.set_at)
    for failures, since in rows.select_for_update().values_list("failures", "failing_since"):
        rows.update(
            trouble=failure.trouble,
            trouble_number=failure.number,
            failures=failures + 1,
            failing_since=since or now,
            resting_until=now + doubled(FIRST_REST, failures + 1, LONGEST_REST),
        )


@contextmanager
def _recording(job: Job, began: datetime, now: datetime) -> Iterator[None]:
    """As `saving`, without whatever the failed step had changed in memory."""
    job.refresh_from_db()
    job.due_at = began + LEASE
    with saving(job, now):
        yield


def _wait(job: Job, now: datetime, held: Held) -> None:
    with _recording(job, now, now):
        job.trouble, job.trouble_number, job.due_at = held.trouble, None, held.until
        can_wait = not job.requested_by or (held.trouble == Trouble.BUDGET and not isinstance(job, Lookup))
        if not can_wait and held.until - now > PATIENCE:
            job.finished_at = now


def _fail(job: Job, began: datetime, client: Client | None, failure: Failure) -> None:
    now, trouble, asked = client.now if client else began, failure.trouble, timedelta(seconds=failure.wait)
    has_hung = trouble == Trouble.TIMEOUT and isinstance(job, Lookup)
    with _recording(job, began, now):
        job.tries, job.trouble, job.trouble_number = job.tries + 1, trouble, failure.number
        pause = asked or doubled(FIRST_RETRY, job.tries, PATIENCE)
        job.due_at = now + pause
        if job.tries >= TRIES.get(trouble, 1) or has_hung or (job.requested_by and asked > PATIENCE):
            job.finished_at = now
    if not client:
        return
    if trouble == Trouble.LIMITED:
        client.hold(pause)
    if job.finished_at or not job.requested_by:
        note_failure(client.access, failure, now)
    if has_hung:  # Each of the others would hang in its turn, while other sources wait.
        waiting = Lookup.objects.filter(UNFINISHED, source=job.source_id, requested_by__isnull=False, due_at__lte=now)
        waiting.update(finished_at=now, trouble=trouble, trouble_number=failure.number)
