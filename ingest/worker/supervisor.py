"""Keeps an RQ worker on each queue, and gives them jobs when PostgreSQL notifies it and on a timer."""

import logging
import math
import os
import secrets
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

import psycopg
from django.conf import settings
from django.db import Error, connection
from django.utils import timezone
from redis import RedisError
from rq import Worker as RQWorker

from ingest.actions import workers
from ingest.actions.runs.registry import register
from ingest.actions.waking import CHANNEL
from ingest.models.workers import Worker
from ingest.worker import jobs
from ingest.worker.children import discover
from ingest.worker.dispatcher import GRACE
from ingest.worker.jobs import JOBS, QUEUES, Job
from ingest.worker.processes import STOP_SIGNALS, Process

logger = logging.getLogger(__name__)

# In seconds.
TICK = 0.5
BURST = 0.01  # A wait this short is slept through, so that under load notifications are taken many at a time.
HEARTBEAT = 5 * settings.RECIBO_TIME_SCALE
PAUSE = 1 * settings.RECIBO_TIME_SCALE  # After a server has failed, and between two starts of a process.


class Interrupt(BaseException):
    """Raised by a signal, so that it also ends a wait for a frozen server."""


def supervise(require_ready: Callable[[], None]) -> None:
    """Work until SIGTERM or SIGINT. Raises ImproperlyConfigured if the handlers cannot be imported.

    `require_ready` is called as soon as PostgreSQL answers, and raises if the database is not fit to work on.
    """
    supervisor = Supervisor()
    try:
        for number in STOP_SIGNALS:
            signal.signal(number, _interrupt)
        supervisor.work(require_ready)
    except Interrupt:
        pass
    finally:
        supervisor.stop()


def _interrupt(number: int, frame: FrameType | None) -> None:
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    raise Interrupt


class Supervisor:
    def __init__(self) -> None:
        self.row = Worker(name=secrets.token_hex(4), host=socket.gethostname(), pid=os.getpid())
        self.row.started_at = timezone.now()
        self.redis = jobs.connect()
        self.queues = {name: jobs.queue_of(self.row.name, name, self.redis) for name in QUEUES}
        self.processes: dict[str, Process] = {}
        self.rq_names: dict[str, str] = {}
        self.started_at = dict.fromkeys(QUEUES, -math.inf)
        self.enqueued_at = dict.fromkeys(JOBS.values(), -math.inf)
        self.woken: set[Job] = set()
        self.listening = False
        self.next_beat = -math.inf

    def work(self, require_ready: Callable[[], None]) -> None:
        definitions = discover() if settings.RECIBO_HANDLERS else []
        self.row.handlers = [one.name for one in definitions]
        registered = False
        while True:
            try:
                if not registered:  # Before any delivery is read, or its event would miss its runs.
                    require_ready()
                    register(definitions)
                    registered = True
                    logger.info("The worker has started.", extra={"handlers": len(definitions)})
                self._listen()
                self._feed()
                self._wait()
                self._beat()  # Straight after feeding, it would find an idle worker busy with the timer's jobs.
            except (Error, psycopg.Error) as error:
                logger.warning("The worker waits for PostgreSQL: %s", error)
                self.listening = False
                connection.close()
                time.sleep(PAUSE)

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        deadline = time.monotonic() + GRACE + 1.5
        while time.monotonic() < deadline and any(one.exit_code is None for one in self.processes.values()):
            time.sleep(0.02)
        for process in self.processes.values():
            process.kill()
        signal.signal(signal.SIGALRM, _interrupt)
        with suppress(Interrupt, Error, RedisError):
            signal.alarm(2)
            connection.close()  # The signal may have come in the middle of a query.
            self._forget(self.row)
        signal.alarm(0)

    def _listen(self) -> None:
        if not self.listening:
            with connection.cursor() as cursor:
                cursor.execute(f"LISTEN {CHANNEL}")
            self.listening = True
            self.woken.update(JOBS.values())

    def _feed(self) -> None:
        try:
            self._start_workers()
            for job in JOBS.values():
                if self._due_at(job) <= time.monotonic():
                    self._enqueue(job)
        except RedisError as error:
            if self.row.reaches_redis:
                logger.warning("The worker waits for Redis: %s", error)
            self.row.reaches_redis = False
            time.sleep(PAUSE)

    def _start_workers(self) -> None:
        for queue in QUEUES:
            process = self.processes.get(queue)
            if (process and process.exit_code is None) or time.monotonic() < self.started_at[queue] + PAUSE:
                continue
            self.redis.ping()
            if process:
                logger.warning("An RQ worker is started again.", extra={"queue": queue, "exit": process.exit_code})
            self.started_at[queue] = time.monotonic()
            name = self.rq_names[queue] = f"{self.queues[queue].name}.{secrets.token_hex(2)}"
            self.processes[queue] = Process(partial(jobs.serve, self.row.name, queue, name, self.row.handlers))

    def _due_at(self, job: Job) -> float:
        return (
            self.enqueued_at[job]
            + (job.woken if job.woken and job in self.woken else job.every) * settings.RECIBO_TIME_SCALE
        )

    def _enqueue(self, job: Job) -> None:
        """A job that is still waiting will see all that a second one would."""
        queue, prefix = self.queues[job.queue], f"{job.name.replace('.', '-')}-"
        if not any(waiting.startswith(prefix) for waiting in queue.job_ids):
            job_id = prefix + secrets.token_hex(8)
            queue.enqueue_call(jobs.drain, (job.name,), job_id=job_id, timeout=-1, result_ttl=0, failure_ttl=600)
        self.row.reaches_redis = True
        self.enqueued_at[job] = time.monotonic()
        self.woken.discard(job)

    def _wait(self) -> None:
        wait = max(min(TICK, min(map(self._due_at, JOBS.values())) - time.monotonic()), 0)
        if wait < BURST:
            time.sleep(wait)
            wait = 0
        if list(connection.connection.notifies(timeout=wait, stop_after=1)):
            self.woken.update(JOBS.values())

    def _beat(self) -> None:
        if time.monotonic() > self.next_beat:
            self.next_beat = time.monotonic() + HEARTBEAT
            self.row.queues = []
            with suppress(RedisError):
                self.row.queues = [self._describe(queue) for queue in self.processes]
            for dead in workers.beat(self.row, timezone.now()):
                with suppress(RedisError):
                    self._forget(dead)

    def _describe(self, queue: str) -> dict[str, Any]:
        key = RQWorker.redis_worker_namespace_prefix + self.rq_names[queue]
        state, done = self.redis.hmget(key, ["state", "successful_job_count"])
        return {
            "name": queue,
            "pid": self.processes[queue].pid,
            "state": state.decode() if state in (b"idle", b"busy") else "starting",
            "waiting": self.queues[queue].count,
            "jobs_done": int(done or 0),
        }

    def _forget(self, worker: Worker) -> None:
        Worker.objects.filter(name=worker.name).delete()
        for queue in QUEUES:
            jobs.queue_of(worker.name, queue, self.redis).delete()
