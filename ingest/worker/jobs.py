"""The long work, which RQ runs. A new kind of job is one entry in KINDS.

A job names a row. The row holds all its state, and gets another job for as long as it is unfinished. So a job that is
lost, killed or repeated does no harm, and neither does an empty Redis.
"""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from threading import Event
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer
from rq.timeouts import UnixSignalDeathPenalty
from rq.worker import WorkerStatus

from ingest.actions import exports, paid_many_times, rebuilding, recovery, workers
from ingest.actions.lookups import asking, stepping, sweeping
from ingest.actions.privacy import erasing
from ingest.actions.reconciliation import uploads
from ingest.actions.reprocessing import scheduling
from ingest.models.deliveries import Recovery
from ingest.models.erasures import RUNNING, Erasure
from ingest.models.events import Rebuild
from ingest.models.lookups import Lookup, Sweep
from ingest.models.reconciliations import Reconciliation, Stage
from ingest.models.workers import Worker
from ingest.scope import limited_to
from ingest.worker.listening import PAUSE, limit_silence, outlasting_postgresql

logger = logging.getLogger(__name__)

TURN = 2 * settings.RECIBO_TIME_SCALE  # Seconds after which a job of many steps gives way to the next in its queue.


@dataclass(frozen=True)
class Kind:
    unfinished: Callable[[], QuerySet[Any]]
    step: Callable[[Any, datetime], object]  # Gives a true value if the next step can follow at once.
    queue: str  # Each has its own RQ worker. Work that is one long step needs a queue apart from work of short ones.
    timeout: int = 600  # Seconds.
    silence: float = 20  # See `limit_silence`.


KINDS = {
    "probe": Kind(workers.due_for_probe, workers.note_probe, "reprocessing"),
    "reprocessing": Kind(scheduling.due_for_step, scheduling.step, "reprocessing"),
    "rebuild": Kind(lambda: Rebuild.objects.filter(finished_at=None), rebuilding.step, "batches"),
    "recovery": Kind(lambda: Recovery.objects.filter(finished_at=None), recovery.step, "batches"),
    "mark": Kind(paid_many_times.unfinished, paid_many_times.step, "batches"),
    "export": Kind(exports.due, exports.make, "exports", timeout=3600, silence=0),
    "erasure": Kind(lambda: Erasure.objects.filter(RUNNING), erasing.step, "files", timeout=3600, silence=0),
    "reconciliation": Kind(
        lambda: Reconciliation.objects.filter(stage=Stage.QUEUED), uploads.make, "files", timeout=3600, silence=0
    ),
    "lookup": Kind(lambda: stepping.due(Lookup), asking.step, "providers"),
    "sweep": Kind(lambda: stepping.due(Sweep), sweeping.step, "providers"),
}
QUEUES = list(dict.fromkeys(kind.queue for kind in KINDS.values()))


def connect() -> Redis:
    """A client that has not connected yet. Raises ImproperlyConfigured if the URL could never work."""
    try:
        redis = Redis.from_url(
            settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2, retry=Retry(NoBackoff(), 0)
        )
        redis.connection_pool.connection_class(**redis.connection_pool.connection_kwargs)  # Finds unknown options.
    except (ValueError, TypeError, RedisError):  # Their texts may quote a password.
        raise ImproperlyConfigured(
            "REDIS_URL cannot be used: write the address of one server, as redis://HOST:PORT/DB, rediss://HOST:PORT/DB "
            "or unix:///PATH, with only options that redis-py knows. Sentinel and Cluster are not supported."
        ) from None
    return redis


def queue_of(name: str, redis: Redis) -> Queue:
    """Installations that share a Redis do not share queues."""
    installation = salted_hmac(__name__, connection.settings_dict["NAME"]).hexdigest()[:8]
    return Queue(f"recibo.{installation}.{name}", connection=redis, serializer=JSONSerializer)


class Scheduler:
    """Keeps one job waiting for each unfinished row, and reports on Redis in its worker's row."""

    def __init__(self, worker: str) -> None:
        self.worker = worker
        self.redis = connect()
        self.reached_redis = True

    def step(self, now: datetime) -> None:
        row = Worker.objects.filter(name=self.worker)
        try:
            report = {"reaches_redis": True, "queues": [self._describe(queue) for queue in QUEUES]}
            for name, kind in KINDS.items():
                self._enqueue(name, kind)
        except RedisError as error:
            if self.reached_redis:
                logger.warning("Long jobs wait for Redis: %s", error)
            report = {"reaches_redis": False, "queues": []}
        self.reached_redis = bool(report["reaches_redis"])
        row.exclude(**report).update(**report)

    def _enqueue(self, name: str, kind: Kind) -> None:
        if keys := list(kind.unfinished().order_by("pk").values_list("pk", flat=True)):
            queue = queue_of(kind.queue, self.redis)
            waiting = {job_id.rpartition("-")[0] for job_id in queue.job_ids}
            for pk in keys:
                if f"{name}-{pk}" not in waiting:
                    job_id = f"{name}-{pk}-{secrets.token_hex(8)}"
                    queue.enqueue_call(
                        perform, (name, pk), job_id=job_id, timeout=kind.timeout, result_ttl=0, failure_ttl=600
                    )

    def _describe(self, queue: str) -> dict[str, Any]:
        fields = ["pid", "state", "successful_job_count"]
        pid, state, done = self.redis.hmget(f"{QueueWorker.redis_worker_namespace_prefix}{self.worker}.{queue}", fields)
        return {
            "name": queue,
            "pid": pid and int(pid),
            "state": state.decode() if state in (b"idle", b"busy", b"suspended") else "starting",
            "waiting": queue_of(queue, self.redis).count,
            "jobs_done": int(done or 0),
        }


def perform(name: str, pk: int | str) -> None:
    kind, deadline = KINDS[name], time.monotonic() + TURN
    try:
        with outlasting_postgresql("A job"):
            limit_silence(kind.silence)
            row = kind.unfinished().filter(pk=pk).first()
            with limited_to(getattr(row, "scope", None)):  # That of whoever started it.
                while row and kind.step(row, timezone.now()) and time.monotonic() < deadline:
                    pass
    except TimedOut:
        connection.close()  # It may be in the middle of a query.
        raise


class TimedOut(BaseException):
    """Not an Exception, as RQ's own time-out is: a step could catch that and blame the row that it was on."""


class TimeLimit(UnixSignalDeathPenalty):
    def handle_death_penalty(self, *_: object) -> None:
        raise TimedOut(f"The job took over {self._timeout} s.")


class QueueWorker(SimpleWorker):
    death_penalty_class = TimeLimit
    max_connection_wait_time = 1.0

    def request_stop(self, *_: object) -> None:
        """As RQ's, but it does not wait for Redis, and a second signal does not abort the job."""
        if not self._stop_requested:
            self._stop_requested = True
            if self.get_state() != WorkerStatus.BUSY:
                raise StopRequested

    def subscribe(self) -> None:
        """Skip RQ's command channel: this worker is stopped only by signals."""


def serve(worker: str, queue: str, stopping: Event) -> None:
    """Wait for Redis, and then work until it fails. The supervisor starts another."""
    redis, name = connect(), f"{worker}.{queue}"
    while not stopping.is_set():
        with suppress(RedisError):  # The scheduler reports on Redis.
            redis.delete(QueueWorker.redis_worker_namespace_prefix + name)  # Left by a predecessor that was killed.
            break
        stopping.wait(PAUSE)
    redis = connect()  # RQ lengthens the time-out, for its wait for a job, only of connections that are not yet made.
    with suppress(RedisError, StopRequested):
        rq = QueueWorker([queue_of(queue, redis)], name, connection=redis, serializer=JSONSerializer, worker_ttl=30)
        if not stopping.is_set():
            rq.work(logging_level="WARNING")
