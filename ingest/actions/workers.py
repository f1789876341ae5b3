"""Workers' heartbeats. They are kept in PostgreSQL, so that a dead worker shows without anyone's help."""

from datetime import datetime, timedelta

from django.db.models import Q

from ingest.models.workers import SILENCE, Worker

REMEMBERED = timedelta(days=1)


def beat(worker: Worker, now: datetime) -> list[Worker]:
    """Say that the worker is alive. Gives the silent ones to forget: those that it replaces, and the long dead."""
    worker.seen_at = now
    worker.save()
    replaced = Q(host=worker.host, seen_at__lt=min(worker.started_at, now - SILENCE))
    return list(Worker.objects.filter(replaced | Q(seen_at__lt=now - REMEMBERED)))
