"""Keeps child processes running, and stops them together. `recibo up` uses it too, before Django is set up."""

import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

logger = logging.getLogger(__name__)

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 20.0  # So that a child which cannot start does not spin, and one that can again is soon back.
STEADY = 15.0  # Seconds of life after which a death counts as a first one.


class Supervised(Protocol):
    name: str
    grace: float  # Seconds from the request to stop until it is killed.

    @property
    def running(self) -> bool: ...
    def start(self) -> None: ...
    def end_leftovers(self) -> None: ...
    def ask_to_stop(self) -> None: ...
    def wait_or_kill(self, deadline: float) -> None: ...


class Stopped(BaseException):
    """Raised by a signal, so that it also ends a wait for a frozen server."""


@dataclass
class Watch:
    child: Supervised
    started_at: float
    pause: float = 0
    restart_at: float | None = None

    def check(self, now: float) -> None:
        if self.child.running:
            return
        if self.restart_at is None:
            self.child.end_leftovers()
            repeated = self.pause and now - self.started_at < STEADY
            self.pause = min(self.pause * 2, LONGEST_PAUSE) if repeated else FIRST_PAUSE
            self.restart_at = now + self.pause
            logger.error("%s stopped. Starting it again in %g s.", self.child.name, self.pause)
        elif now >= self.restart_at:
            self.started_at, self.restart_at = now, None
            try:
                self.child.start()
            except OSError as error:  # A full disk, say, which must not take the other children down.
                logger.error("%s could not be started: %s", self.child.name, error)


def supervise(children: Sequence[Supervised], tick: Callable[[], None] = lambda: None) -> None:
    """Start again whichever child dies, until a signal interrupts us."""
    watches = [Watch(child, time.monotonic()) for child in children]
    while True:
        for watch in watches:
            watch.check(time.monotonic())
        tick()
        time.sleep(0.1)


def stop_together(children: Sequence[Supervised]) -> None:
    asked_at = time.monotonic()
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(asked_at + child.grace)


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM or SIGINT ends the block."""
    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    with suppress(Stopped):
        yield


def stop(*_: object) -> None:
    for number in STOP_SIGNALS:  # A second Ctrl-C must not cut the stopping short.
        signal.signal(number, lambda *_: None)
    raise Stopped
