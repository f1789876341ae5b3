"""Workers' heartbeats. They are kept in PostgreSQL, so that a dead worker shows without anyone's help."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ingest.actions import patterns
from ingest.models.workers import HEARTBEAT, SILENCE, Worker

REMEMBERED = timedelta(days=1)


def sign_on(worker: Worker, now: datetime) -> None:
    worker.started_at = worker.probed_at = now
    beat(worker, now)


def beat(worker: Worker, now: datetime) -> None:
    """Record a heartbeat. Delete the dead workers that this one replaces on its host, and any dead for a day."""
    worker.seen_at = now
    if not Worker.objects.filter(pk=worker.pk).update(seen_at=now, processes=worker.processes):
        worker.save()
    replaced = Q(host=worker.host, seen_at__lt=min(worker.started_at, now - SILENCE))
    Worker.objects.filter(replaced | Q(seen_at__lt=now - REMEMBERED)).delete()
    if worker.patterns:
        patterns.follow_workers(now)


def due_for_probe() -> QuerySet[Worker]:
    """A probe is a job that only notes that it ran. Redis may take writes and still run no jobs."""
    now = timezone.now()
    return Worker.objects.alive(now).filter(probed_at__lt=now - HEARTBEAT)


def note_probe(worker: Worker, now: datetime) -> None:
    Worker.objects.filter(pk=worker.pk).update(probed_at=now)


def why_jobs_wait(now: datetime) -> str:
    """A sentence for the page of a long job, or nothing if jobs are running."""
    if not (alive := Worker.objects.alive(now)):
        return _("No worker is running. This waits until one starts.")
    if not any(worker.reaches_redis for worker in alive):
        return _("No worker can reach Redis. This waits until it is back, and nothing is lost.")
    if not any(worker.runs_jobs(now) for worker in alive):
        return _("Redis answers, but runs no jobs. This waits until it does, and nothing is lost.")
    return ""
