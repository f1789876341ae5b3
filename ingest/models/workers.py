from datetime import datetime, timedelta
from typing import Self

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models

HEARTBEAT = timedelta(seconds=5) * settings.RECIBO_TIME_SCALE
SILENCE = timedelta(seconds=30) * settings.RECIBO_TIME_SCALE


class Workers(models.QuerySet["Worker"]):
    def alive(self, now: datetime) -> Self:
        return self.filter(seen_at__gt=now - SILENCE)


class Worker(models.Model):
    """One `recibo worker`. It deletes its row when it stops, so a silent one was killed or cut off."""

    name = models.CharField(max_length=32, primary_key=True)
    host = models.TextField()
    pid = models.PositiveIntegerField()
    handlers = ArrayField(models.TextField())  # Those in its modules. Every worker forwards to every destination.
    patterns = models.JSONField(null=True)  # Of each of those, by its name: its subject and its patterns.
    processes = models.JSONField(null=True)  # The id of each, by its role.
    queues = models.JSONField(default=list)  # Each with its one RQ worker: name, pid, state, waiting, jobs_done.
    reaches_redis = models.BooleanField(default=True)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    probed_at = models.DateTimeField(null=True)  # When RQ last ran its probe. A worker of version 0.1 has none.

    objects = Workers.as_manager()

    scoped_by = "shared"

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"

    def is_alive(self, now: datetime) -> bool:
        return self.seen_at > now - SILENCE

    def runs_jobs(self, now: datetime) -> bool:
        return self.reaches_redis and (self.probed_at or now) > now - SILENCE
