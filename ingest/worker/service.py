"""Starts the worker's processes, and keeps its heartbeat."""

import logging
import os
import secrets
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

from django.conf import settings
from django.db import Error, connection, transaction
from django.utils import timezone

from ingest.actions import workers
from ingest.actions.runs.registry import register
from ingest.models.workers import HEARTBEAT, Worker
from ingest.worker import jobs, tasks
from ingest.worker.children import discover
from ingest.worker.dispatcher import GRACE, dispatch
from ingest.worker.listening import outlasting_postgresql
from ingest.worker.processes import Process
from ingest.worker.supervisor import STOP_SIGNALS, Stopped, stop, stop_together, supervise, until_stopped

logger = logging.getLogger(__name__)


@dataclass
class Part:
    """A process of the worker. Its `main` is given an event, which is set when it should return."""

    role: str
    main: Callable[[Event], None]
    process: Process | None = None
    grace: float = GRACE + 1.5

    def __post_init__(self) -> None:
        self.name = f"The worker's {self.role} process"

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.exit_code is None

    def start(self) -> None:
        self.process = Process(self._run)

    def end_leftovers(self) -> None:
        """There are no leftovers: a forked process dies with its parent."""

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.terminate()

    def wait_or_kill(self, deadline: float) -> None:
        while self.running and time.monotonic() < deadline:
            time.sleep(0.02)
        if self.process:
            self.process.kill()

    def _run(self) -> None:
        stopping = Event()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: stopping.set())
        self.main(stopping)


def work(require_ready: Callable[[], None], heartbeat_file: Path | None = None) -> None:
    """Work until SIGTERM or SIGINT. Raises ImproperlyConfigured if REDIS_URL or the handlers cannot be used.

    `require_ready` is called as soon as PostgreSQL answers, and raises if the database is not fit to work on.
    """
    with until_stopped(), ExitStack() as stack:
        scheduler = jobs.Scheduler(name := secrets.token_hex(4))
        definitions = discover() if settings.RECIBO_HANDLERS else []
        row = Worker(name=name, host=socket.gethostname(), pid=os.getpid(), handlers=[one.name for one in definitions])
        row.patterns = {one.name: [one.subject, one.patterns] for one in definitions}
        stack.callback(_sign_off, row)
        while True:
            with outlasting_postgresql("The worker"):
                require_ready()
                with transaction.atomic():
                    register(definitions)  # Before any delivery is read, or its event would miss its runs.
                    workers.sign_on(row, timezone.now())
                break
        logger.info("The worker has started.", extra={"handlers": len(definitions)})

        groups = {**tasks.GROUPS, "scheduler": [tasks.Task(scheduler.step, every=1, notified=0.5)]}
        parts = [
            Part("dispatcher", partial(dispatch, row.handlers)),
            *(Part(role, partial(tasks.serve, role, group)) for role, group in groups.items()),
            *(Part(queue, partial(jobs.serve, name, queue)) for queue in jobs.QUEUES),
        ]
        stack.callback(stop_together, parts)
        for part in parts:
            part.start()
        supervise(parts, partial(_beat, row, parts, heartbeat_file))


def _beat(row: Worker, parts: list[Part], file: Path | None) -> None:
    processes = {part.role: part.process.pid for part in parts if part.process}
    if processes != row.processes or not row.seen_at <= timezone.now() < row.seen_at + HEARTBEAT:
        row.processes = processes
        if file:
            file.touch()
        with outlasting_postgresql("The heartbeat"):
            workers.beat(row, timezone.now())


def _sign_off(row: Worker) -> None:
    signal.signal(signal.SIGALRM, stop)
    with suppress(Stopped, Error):
        signal.alarm(2)
        connection.close()  # The signal may have come in the middle of a query.
        Worker.objects.filter(name=row.name).delete()
    signal.alarm(0)
