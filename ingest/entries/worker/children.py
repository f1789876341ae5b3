"""A process that runs the customer's code, as its parent sees it."""

import math
import multiprocessing
import signal
import time
from contextlib import suppress
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from ingest.actions.runs.claiming import Claim
from ingest.actions.runs.recording import Result
from ingest.entries.worker.attempts import serve
from ingest.entries.worker.processes import PARENT_CHECK, Process
from ingest.models.runs import AttemptOutcome
from ingest.rules.handling import Definition


class Child:
    """Each imports the modules for itself, so that no two share a connection that was opened on import."""

    def __init__(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = Process(lambda: serve(theirs), leader=True)
        theirs.close()
        self.definitions: list[Definition] | None = None  # Known once it is ready.
        self.claim: Claim | None = None
        self.deadline = math.inf
        self.idle_since = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self.pipe.closed

    def greet(self) -> None:
        """Take its definitions if they have come. Raises if it could not import the modules."""
        greeting = self._receive()
        if isinstance(greeting, str):
            self.kill()
            raise ImproperlyConfigured(greeting)
        if not self.alive:
            raise ImproperlyConfigured(f"Importing the modules in RECIBO_HANDLERS failed: {self._ending()}.")
        self.definitions = greeting

    def start(self, claim: Claim) -> None:
        self.claim, self.deadline = claim, time.monotonic() + claim.timeout
        with suppress(OSError):  # It has died, as `result` will find.
            self.pipe.send(claim)

    def result(self) -> Result | None:
        """How its attempt ended, if it has."""
        if result := self._receive():
            return result
        if not self.alive:
            return Result(AttemptOutcome.CRASH, f"Crashed: {self._ending()}")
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
        except (EOFError, OSError):
            exited = True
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
