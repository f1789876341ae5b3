"""A process that runs the customer's code, as its parent sees it."""

import multiprocessing
import select
import signal
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from ingest.actions.runs.claiming import Claim
from ingest.actions.runs.recording import UNBEGUN, Result
from ingest.models.runs import AttemptOutcome
from ingest.rules.handling import Definition
from ingest.worker.attempts import Done, serve
from ingest.worker.processes import PARENT_CHECK, Process

# In seconds.
IMPORT_TIMEOUT = 120
BEGIN_WITHIN = 0.25  # A batch's runs that are not begun by then are put back, so that one slow attempt holds up none.

Ended = tuple[Claim, Result | None]  # With no result, it was not begun.


class Child:
    """Each child imports the handlers itself, so that no two share a connection that was opened on import."""

    def __init__(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = Process(lambda: serve(theirs), leader=True)
        theirs.close()
        self.poller = select.poll()  # The pipe's own `poll` builds a selector for each call.
        self.poller.register(self.pipe, select.POLLIN)
        self.definitions: list[Definition] | None = None  # Known once it is ready.
        self.batch: Sequence[Claim] = ()  # Until it has said that it is done.
        self.claims: deque[Claim] = deque()  # Those of its batch that have not ended. It is working on the first.
        self.begin_by = 0.0
        self.done: Done | None = None
        self.deadline = time.monotonic() + IMPORT_TIMEOUT  # For its import, and then for each attempt.
        self.missed_claim = False  # It died before it had read the last claim.
        self.idle_since = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self.pipe.closed

    @property
    def ready(self) -> bool:
        return self.definitions is not None and not self.batch and self.process.exit_code is None

    def greet(self) -> None:
        """Take its definitions if they have come. Raises if it could not import the modules."""
        greeting = self._receive()
        if isinstance(greeting, str):
            self.kill()
            raise ImproperlyConfigured(greeting)
        if not self.alive:
            raise ImproperlyConfigured(f"Importing the modules in RECIBO_HANDLERS failed: {self._ending()}.")
        if greeting is None and time.monotonic() > self.deadline:
            self.kill()
            raise ImproperlyConfigured(f"Importing the modules in RECIBO_HANDLERS took over {IMPORT_TIMEOUT} s.")
        self.definitions = greeting

    def start(self, batch: Sequence[Claim]) -> None:
        now = time.monotonic()
        self.batch, self.claims, self.done = batch, deque(batch), None
        self.deadline, self.begin_by = now + batch[0].timeout, now + BEGIN_WITHIN
        try:
            self.pipe.send((batch, self.begin_by))
        except OSError:  # It has died, as `collect` will find.
            self.missed_claim = True

    def collect(self) -> list[Ended]:
        """The claims that have ended since the last call."""
        now = time.monotonic()  # Before the pipe is read: past `begin_by`, at most the next claim can have begun.
        ended: list[Ended] = []
        while self.alive and (message := self._receive()):
            if isinstance(message, Done):
                self.done = message
                return ended + self._unbegun(0)
            ended.append((self.claims.popleft(), message))
            self.deadline = time.monotonic() + self.batch[0].timeout
            if message.outcome != AttemptOutcome.SUCCEEDED:
                ended += self._unbegun(0)
        if not self.alive:
            crash = Result(AttemptOutcome.CRASH, f"Crashed: {self._ending()}")
            return ended + self.interrupt(UNBEGUN if self.missed_claim else crash)
        if self.batch and now > self.deadline:
            timeout = Result(AttemptOutcome.TIMEOUT, f"Timed out after {self.batch[0].timeout:g} s")
            return ended + self.interrupt(timeout)
        return ended + (self._unbegun(1) if now > self.begin_by else [])

    def interrupt(self, result: Result) -> list[Ended]:
        """Kill it, and end the attempt that it is on with this result."""
        self.process.kill()
        ended: list[Ended] = []
        while self.alive and isinstance(message := self._receive(), Result):
            ended.append((self.claims.popleft(), message))
        self.kill()
        unbegun = self._unbegun(1)
        ended += [(claim, result) for claim in self.claims]
        self.claims.clear()
        return ended + unbegun

    def _unbegun(self, kept: int) -> list[Ended]:
        return [(self.claims.pop(), None) for _ in range(len(self.claims) - kept)]

    def kill(self) -> None:
        if self.alive:
            self.process.kill()
            self.pipe.close()

    def _receive(self) -> Any:
        # Its exit counts as well as the end of the pipe, which a process that it started may keep open.
        exited = self.process.exit_code is not None
        try:
            if self.poller.poll(0):
                return self.pipe.recv()
        except (EOFError, OSError) as error:
            exited = True
            self.missed_claim |= isinstance(error, ConnectionResetError)  # Its end was closed with bytes unread.
        if exited:
            self.kill()
        return None

    def _ending(self) -> str:
        code = self.process.exit_code or 0
        if code >= 0:
            return f"its process exited with status {code}"
        return f"its process was killed by signal {-code} ({signal.strsignal(-code)})"


def discover() -> list[Definition]:
    """The handlers in RECIBO_HANDLERS, found without running the customer's code in this process."""
    child = Child()
    try:
        while child.definitions is None:
            child.pipe.poll(PARENT_CHECK)
            child.greet()
        return child.definitions
    finally:
        child.kill()
