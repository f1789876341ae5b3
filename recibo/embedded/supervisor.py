"""Keeps children running, and stops them together."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from recibo.embedded.children import Child

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 20.0  # So that a child which cannot start does not spin, and one that can again is soon back.
STEADY = 15.0  # Seconds of life after which a death counts as a first one.


@dataclass
class Watch:
    child: Child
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
            print(f"{self.child.name} stopped. Starting it again in {self.pause:g} s.", file=sys.stderr)
        elif now >= self.restart_at:
            self.started_at, self.restart_at = now, None
            try:
                self.child.start()
            except OSError as error:  # A full disk, say, which must not take the other children down.
                print(f"{self.child.name} could not be started: {error}", file=sys.stderr)


def supervise(children: Sequence[Child]) -> None:
    """Start again whichever child dies, until a signal interrupts us."""
    watches = [Watch(child, time.monotonic()) for child in children]
    while True:
        for watch in watches:
            watch.check(time.monotonic())
        time.sleep(0.1)


def stop_together(children: Sequence[Child]) -> None:
    asked_at = time.monotonic()
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(asked_at + child.grace)
