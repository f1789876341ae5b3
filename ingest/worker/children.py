"""A process that runs the customer's code, as its parent sees it."""

import multiprocessing
import signal
import time
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from ingest.actions.runs.claiming import Claim
from ingest.actions.runs.recording import UNBEGUN, Result
from ingest.models.runs import AttemptOutcome
from ingest.rules.handling import Definition
from ingest.worker.attempts import serve
from ingest.worker.processes import PARENT_CHECK, Process

IMPORT_TIMEOUT = 120  # Seconds.


class Child:
    """Each child imports the handlers itself, so that no two share a connection that was opened on import."""

    def __init__(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = Process(lambda: serve(theirs), leader=True)
        theirs.close()
        self.definitions: list[Definition] | None = None  # Known once it is ready.
        self.claim: Claim | None = None
        self.deadline = time.monotonic() + IMPORT_TIMEOUT  # For its import, and then for each attempt.
        self.missed_claim = False  # It died before it had read the last claim.
        self.idle_since = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self.pipe.closed

    @property
    def ready(self) -> bool:
        return self.definitions is not None and not self.claim and self.process.exit_code is None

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

    def start(self, claim: Claim) -> None:
        self.claim, self.deadline = claim, time.monotonic() + claim.timeout
        try:
            self.pipe.send(claim)
        except OSError:  # It has died, as `result` will find.
            self.missed_claim = True

    def result(self) -> Result | None:
        """How its attempt ended, if it has."""
        if result := self._receive():
            return result
        if not self.alive:
            return UNBEGUN if self.missed_claim else Result(AttemptOutcome.CRASH, f"Crashed: {self._ending()}")
        if self.claim and time.monotonic() > self.deadline:
            self.kill()
            return Result(AttemptOutcome.TIMEOUT, f"Timed out after {self.claim.timeout:g} s")
        return None

    def kill(self) -> None:
        if self.alive:
            self.process.kill()
            self.pipe.close()

    def _receive(self) -> Any:
        # Its exit counts as well as the end of the pipe, which a process that it started may keep open.
        exited = self.process.exit_code is not None
        try:
            if self.pipe.poll():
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
