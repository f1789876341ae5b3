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

from ingest.actions.runs.claiming import LEASE, claim, due_within, in_batches
from ingest.actions.runs.recording import LOST, STOPPED, Result, put_back, record, renew, resume_lost
from ingest.actions.runs.registry import end_retired
from ingest.actions.waking import RUNS
from ingest.models.runs import AttemptOutcome
from ingest.worker.batch_sizes import BatchSizes
from ingest.worker.children import Child, Ended
from ingest.worker.leases import LeaseEnforcer
from ingest.worker.listening import Listener, outlasting_postgresql

logger = logging.getLogger(__name__)

# In seconds.
POLL = 0.025  # While runs are going, or are due within the timer.
TIMER = 2 * settings.RECIBO_TIME_SCALE  # Otherwise it waits this long for a notification.
GATHER = 0.002  # Results that come this close together share a commit.
BATCH_GATHER = 0.01  # The same while a child works through a batch.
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
        self.listener = Listener(stopping, RUNS)
        self.enforcer = LeaseEnforcer()
        self.children: list[Child] = []
        self.sizes = BatchSizes()
        self.ended: list[Ended] = []  # Kept until they are committed.
        self.renewed_at = self.next_import = -math.inf

    @property
    def busy(self) -> list[Child]:
        return [child for child in self.children if child.batch]

    @property
    def idle(self) -> list[Child]:
        return [child for child in self.children if child.ready]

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
            started = time.monotonic()
            self._collect()
            while any(len(child.claims) > 1 for child in self.children) and time.monotonic() < started + BATCH_GATHER:
                time.sleep(GATHER)  # Waiting on the pipes would wake this process for each result.
                self._collect()
            while self.busy and wait([child.pipe for child in self.busy], max(started + GATHER - time.monotonic(), 0)):
                self._collect()
                if time.monotonic() > started + GATHER:
                    break

    def _collect(self) -> None:
        for child in self.children:
            if child.alive and child.definitions is None:
                self._greet(child)
            elif child.alive:
                self._end(child, child.collect())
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

    def _end(self, child: Child, ended: list[Ended]) -> None:
        for one, result in ended:
            if result and result.outcome == AttemptOutcome.CRASH and time.monotonic() > self.safe_until:
                result = LOST  # The lease enforcer killed it.
            elif result and result.outcome == AttemptOutcome.CRASH and self.stopping.is_set():
                result = STOPPED  # Some service managers signal every process.
            self.ended.append((one, result))
            if result and result.outcome != AttemptOutcome.SUCCEEDED:
                ids = {"run": one.run_id, "handler": one.handler, "outcome": result.outcome.value}
                logger.warning("An attempt failed.", extra=ids)
            if not result:
                self.sizes.pop(one.handler_id, None)
        if child.batch and (child.done or not child.alive):
            self.sizes.learn(child.batch, child.done)
            child.batch, child.idle_since = (), time.monotonic()
            if child.done and child.done.worn:
                child.kill()

    def _interrupt(self, child: Child, result: Result) -> None:
        self._end(child, child.interrupt(result))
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
        record([(one, result) for one, result in self.ended if result])
        put_back([one for one, result in self.ended if not result])
        self.ended.clear()

    def _renew(self) -> None:
        asked_at = time.monotonic()
        ours = renew([one for child in self.children for one in child.claims])
        self._collect()  # PostgreSQL may have kept us waiting, and what ended meanwhile must not run again.
        too_late = time.monotonic() > self.safe_until
        for child in self.busy:
            if child.claims and (too_late or any(one.run_id not in ours for one in child.claims)):
                self._interrupt(child, LOST)
        self.renewed_at = asked_at
        self._set_kill_deadline(self.safe_until)

    def _start_runs(self) -> None:
        if time.monotonic() < self.safe_until and (idle := self.idle):
            going = [child.batch[0] for child in self.busy]
            # A quarter of the processes is kept for handlers that have none, so that slow ones cannot take them all.
            shared = settings.RECIBO_HANDLER_PROCESSES * 3 // 4 - len(going)
            each, free = (settings.RECIBO_CONCURRENCY, min(len(idle), shared)) if shared > 0 else (1, len(idle))
            claims = claim(self.handlers, going, each, free, self.sizes)
            if time.monotonic() > self.safe_until:  # We were frozen, and others may have these runs by now.
                self.ended += [(one, LOST) for one in claims]
                return
            self.sizes.single_out(claims)
            for batch in in_batches(claims, self.sizes):
                if idle and sum(one.handler_id == batch[0].handler_id for one in going) < each:
                    idle.pop(0).start(batch)
                    going.append(batch[0])
                else:
                    self.ended += [(one, None) for one in batch]
        # One child is kept spare, so that a run is never claimed only to wait for an import.
        if (
            len(self.busy) == len(self.children) < settings.RECIBO_HANDLER_PROCESSES
            and time.monotonic() > self.next_import
        ):
            self.children.append(Child())
            self._set_kill_deadline(self.safe_until)

    def _set_kill_deadline(self, deadline: float) -> None:
        self.enforcer.watch([child.process.pid for child in self.children], deadline)
