"""Kills the dispatcher's children before their leases end, when it is dead, frozen or cut off from PostgreSQL.

It is a process of its own because no thread of a child can be relied on: a handler may hold the interpreter.
"""

import math
import multiprocessing
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import Connection

from ingest.worker.processes import PARENT_CHECK, Process, kill_group
from ingest.worker.supervisor import STOP_SIGNALS


class LeaseEnforcer:
    def __init__(self) -> None:
        self.process: Process | None = None
        self.orders: tuple[list[int], float] | None = None

    def watch(self, children: Iterable[int], deadline: float) -> None:
        """Kill these processes and their groups at this `time.monotonic()`, unless told otherwise by then."""
        if self.process is None or self.process.exit_code is not None:
            theirs, self.pipe = multiprocessing.Pipe(duplex=False)
            dispatcher = os.getpid()
            self.process = Process(lambda: _keep_watch(theirs, dispatcher), leader=True, outlives=True)
            self.orders = None
            theirs.close()
        if self.orders != (orders := (list(children), deadline)):
            self.orders = orders
            with suppress(BrokenPipeError):
                self.pipe.send(orders)

    def dismiss(self) -> None:
        if self.process:
            self.process.kill()


def _keep_watch(pipe: Connection, dispatcher: int) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    children, deadline = [], math.inf
    while True:
        orphaned = os.getppid() != dispatcher
        while pipe.poll(0 if orphaned else PARENT_CHECK):
            children, deadline = pipe.recv()
        if orphaned or time.monotonic() > deadline:
            while children:
                kill_group(children.pop())
        if orphaned:
            return
