"""The background work, and the RQ worker that does one queue of it.

A job carries only a name. What is due is in PostgreSQL, so a job that is lost or repeated does no harm.
"""

import logging
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from threading import Event
from types import FrameType

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError, connection
from django.utils import timezone
from django.utils.module_loading import import_string
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.serializers import JSONSerializer
from rq.worker import WorkerStatus

from ingest.worker.dispatcher import Dispatcher

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str  # A function in ingest.actions, which does one step and says whether more is waiting.
    queue: str  # Each has its own process, so that long work holds up only its like.
    every: float  # Seconds between jobs on the timer. It is also how long one may go on while others wait.
    woken: float | None  # The fewest seconds between jobs on notifications, if it heeds them.
    # Seconds of silence in a transaction after which PostgreSQL takes its locks back, so that a frozen worker does
    # not hold up the others. With 0, never.
    silence: int = 20


RUNS = Job("runs", "runs", every=2, woken=0.005)  # This one is the dispatcher.
JOBS = {
    job.name: job
    for job in [
        Job("inbox.read_unread", "inbox", every=2, woken=0.005),
        RUNS,
        Job("reprocessing.advance", "reprocessing", every=1, woken=0.5),
        Job("reconciliation.advance", "long", every=5, woken=1, silence=0),
        Job("rebuilding.advance", "long", every=5, woken=1),
        Job("recovery.advance", "long", every=5, woken=1),
        Job("attention.check", "checks", every=15, woken=None),
        Job("notifications.send", "checks", every=15, woken=None, silence=0),
        Job("quarantine.expire", "checks", every=15, woken=None),
    ]
}
QUEUES = list(dict.fromkeys(job.queue for job in JOBS.values()))


def connect() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2, retry=Retry(NoBackoff(), 0))


def queue_of(worker: str, name: str, redis: Redis) -> Queue:
    """Each `recibo worker` has its own queues: a shared one would give runs to a worker that lacks their handler."""
    return Queue(f"{name}.{worker}", connection=redis, serializer=JSONSerializer)


def drain(name: str) -> None:
    job, worker = JOBS[name], QueueWorker.current
    try:
        if job is RUNS:
            worker.dispatcher.drain(horizon=timedelta(seconds=job.every * settings.RECIBO_TIME_SCALE))
            return
        step = import_string(f"ingest.actions.{name}")
        with connection.cursor() as cursor:
            cursor.execute(f"SET idle_in_transaction_session_timeout = '{job.silence * settings.RECIBO_TIME_SCALE}s'")
        # By then the timer has queued the job that will go on from here.
        deadline = time.monotonic() + job.every * settings.RECIBO_TIME_SCALE
        while step(timezone.now()) and time.monotonic() < deadline and not worker.stopping.is_set():
            pass
    except (OperationalError, InterfaceError, InternalError) as error:
        logger.warning("A job waits for PostgreSQL: %s", error, extra={"job": name})
        connection.close()


class QueueWorker(SimpleWorker):
    """It ends when Redis fails, and the supervisor starts another."""

    current: "QueueWorker"
    max_connection_wait_time = 1.0

    def __init__(self, queue: Queue, name: str, handlers: list[str]) -> None:
        super().__init__([queue], name, connection=queue.connection, serializer=JSONSerializer, worker_ttl=30)
        self.stopping = Event()
        self.dispatcher = Dispatcher(handlers, self.stopping)

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        """As RQ's, but it does not wait for Redis, and a second signal is no order to drop the job."""
        if not self.stopping.is_set():
            self.stopping.set()
            self._stop_requested = True
            if self.get_state() != WorkerStatus.BUSY:
                raise StopRequested

    def subscribe(self) -> None:
        """It takes no orders through Redis."""


def serve(worker: str, queue: str, name: str, handlers: list[str]) -> None:
    with suppress(RedisError, StopRequested):  # The supervisor reports on Redis.
        QueueWorker.current = QueueWorker(queue_of(worker, queue, connect()), name, handlers)
        with closing(QueueWorker.current.dispatcher):
            QueueWorker.current.work(logging_level="WARNING")
