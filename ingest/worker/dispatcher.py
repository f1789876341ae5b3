"""Claims runs, hands each to a child, and records how it ended. It waits for no handler, so none holds up another."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import timedelta
from multiprocessing.connection import wait
from threading import Event

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from ingest.actions.runs.claiming import LEASE, Claim, claim, due_within
from ingest.actions.runs.recording import LOST, STOPPED, Result, record, renew, resume_lost
from ingest.actions.runs.registry import end_retired
from ingest.models.runs import AttemptOutcome
from ingest.worker.children import Child
from ingest.worker.leases import LeaseEnforcer
from ingest.worker.listening import Listener, outlasting_postgresql

logger = logging.getLogger(__name__)

# In seconds.
POLL = 0.025  # While runs are going, or are due within the timer.
TIMER = 2 * settings.RECIBO_TIME_SCALE  # Otherwise it waits this long for a notification.
GATHER = 0.002  # Results that come this close together share a commit.
RENEWAL = 5 * settings.RECIBO_TIME_SCALE
MARGIN = 5 * settings.RECIBO_TIME_SCALE  # Children are killed this long before their leases end.
GRACE = 5 * settings.RECIBO_TIME_SCALE  # For attempts to finish, once the worker is asked to stop.
IDLE_LIMIT = 60 * settings.RECIBO_TIME_SCALE  # A spare child that is idle this long is killed.
IMPORT_PAUSE = 10 * settings.RECIBO_TIME_SCALE


def dispatch(handlers: Sequence[str], stopping: Event) -> None:
    with closing(Dispatcher(handlers, stopping)) as dispatcher:
        dispatcher.work()


class Dispatcher:
    def __init__(self, handlers: Sequence[str], stopping: Event) -> None:
        self.handlers = handlers
        self.stopping = stopping
        self.listener = Listener(stopping)
        self.enforcer = LeaseEnforcer()
        self.children: list[Child] = []
        self.results: list[tuple[Claim, Result]] = []  # Kept until they are committed.
        self.renewed_at = self.next_import = -math.inf

    @property
    def busy(self) -> list[Child]:
        return [child for child in self.children if child.claim]

    @property
    def idle(self) -> list[Child]:
        return [child for child in self.children if child.ready]

    @property
    def going(self) -> list[Claim]:
        return [child.claim for child in self.children if child.claim]

    @property
    def safe_until(self) -> float:
        return self.renewed_at + LEASE.total_seconds() - MARGIN

    def work(self) -> None:
        while not self.stopping.is_set():
            self._collect()
            with outlasting_postgresql("The dispatcher"):
                self._record_and_renew()
                self._start_runs()
                if self.busy or due_within(self.handlers, timedelta(seconds=TIMER)):
                    self._wait()
                    self.listener.wait(until=0)  # The next claim answers every notification so far.
                else:
                    self.listener.wait(until=time.monotonic() + TIMER)
        self._finish()

    def close(self) -> None:
        for child in self.children:
            child.kill()
        self.enforcer.dismiss()

    def _finish(self) -> None:
        deadline = time.monotonic() + GRACE
        while self.busy and time.monotonic() < deadline:
            self._wait()
            self._collect()
            with outlasting_postgresql("The dispatcher"):
                self._record_and_renew()
        for child in self.busy:
            self._interrupt(child, STOPPED)
        self._record()

    def _wait(self) -> None:
        if wait([child.pipe for child in self.children if child.alive], POLL):
            deadline = time.monotonic() + GATHER
            unfinished = {child.pipe for child in self.busy}
            while unfinished and (left := deadline - time.monotonic()) > 0:
                unfinished.difference_update(wait(unfinished, left))

    def _collect(self) -> None:
        for child in self.children:
            if child.alive and child.definitions is None:
                self._greet(child)
            elif child.alive and (result := child.result()):
                if result.outcome == AttemptOutcome.CRASH and time.monotonic() > self.safe_until:
                    result = LOST  # The lease enforcer killed it.
                elif result.outcome == AttemptOutcome.CRASH and self.stopping.is_set():
                    result = STOPPED  # Some service managers signal every process.
                self._end(child, result)
        for child in self.idle[1:]:
            if time.monotonic() > child.idle_since + IDLE_LIMIT:
                child.kill()
        self.children = [child for child in self.children if child.alive]

    def _greet(self, child: Child) -> None:
        try:
            child.greet()
            if child.definitions is not None and (gone := {*self.handlers} - {one.name for one in child.definitions}):
                raise ImproperlyConfigured(f"They no longer define {', '.join(sorted(gone))}. Restart the worker.")
        except ImproperlyConfigured as error:
            logger.error("The handlers' modules cannot be loaded again. %s", error)
            child.kill()
            self.next_import = time.monotonic() + IMPORT_PAUSE

    def _end(self, child: Child, result: Result) -> None:
        if child.claim:
            self.results.append((child.claim, result))
            if result.outcome != AttemptOutcome.SUCCEEDED:
                ids = {"run": child.claim.run_id, "handler": child.claim.handler, "outcome": result.outcome.value}
                logger.warning("An attempt failed.", extra=ids)
        child.claim, child.idle_since = None, time.monotonic()

    def _interrupt(self, child: Child, result: Result) -> None:
        child.kill()
        self._end(child, result)
        self.children.remove(child)

    def _record_and_renew(self) -> None:
        self._record()
        if time.monotonic() > self.renewed_at + RENEWAL:
            self._renew()
            self._record()
            resume_lost()
            end_retired()
        self._set_kill_deadline(self.safe_until)

    def _record(self) -> None:
        record(self.results)
        self.results.clear()

    def _renew(self) -> None:
        asked_at = time.monotonic()
        ours = renew(self.going)
        self._collect()  # PostgreSQL may have kept us waiting, and what ended meanwhile must not run again.
        too_late = time.monotonic() > self.safe_until
        for child in self.busy:
            if child.claim and (too_late or child.claim.run_id not in ours):
                self._interrupt(child, LOST)
        self.renewed_at = asked_at
        self._set_kill_deadline(self.safe_until)

    def _start_runs(self) -> None:
        if time.monotonic() < self.safe_until and (idle := self.idle):
            claims = claim(self.handlers, self.going, settings.RECIBO_CONCURRENCY, len(idle))
            if time.monotonic() > self.safe_until:  # We were frozen, and others may have these runs by now.
                self.results += [(one, LOST) for one in claims]
                return
            for child, one in zip(idle, claims, strict=False):
                child.start(one)
        # One child is kept spare, so that a run is never claimed only to wait for an import.
        if len(self.busy) == len(self.children) and time.monotonic() > self.next_import:
            self.children.append(Child())
            self._set_kill_deadline(self.safe_until)

    def _set_kill_deadline(self, deadline: float) -> None:
        self.enforcer.watch([child.process.pid for child in self.children], deadline)
