"""Forked processes that do not outlive their parent."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import connections

from ingest.worker.supervisor import STOP_SIGNALS

logger = logging.getLogger(__name__)

PARENT_CHECK = 0.2 * settings.RECIBO_TIME_SCALE


class Process:
    """Runs `main` in a fork. With `leader` it has a session of its own, and dies with whatever it starts."""

    def __init__(self, main: Callable[[], object], leader: bool = False, outlives: bool = False) -> None:
        self.leader = leader
        self._exit_code: int | None = None
        parent = os.getpid()
        _flush()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # The parent's handlers must not run in the fork.
        try:
            self.pid = os.fork()
            if not self.pid:
                self._run(main, None if outlives else parent)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    @property
    def exit_code(self) -> int | None:
        """None while it runs; a signal's number is negative."""
        return self._wait(os.WNOHANG)

    def terminate(self) -> None:
        if self.exit_code is None:
            os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        if self.leader:
            kill_group(self.pid)
        if self.exit_code is None:
            os.kill(self.pid, signal.SIGKILL)
            self._wait(0)

    def _wait(self, options: int) -> int | None:
        if self._exit_code is None:
            pid, status = os.waitpid(self.pid, options)
            self._exit_code = os.waitstatus_to_exitcode(status) if pid else None
        return self._exit_code

    def _run(self, main: Callable[[], object], parent: int | None) -> None:
        code = 1
        try:
            if self.leader:
                os.setsid()
            if parent:
                threading.Thread(target=self._die_with, args=[parent], daemon=True).start()
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            _disown_connections()
            gc.freeze()  # Or every full collection walks all that was imported, and copies the pages that it shares.
            main()
            code = 0
        except Exception:
            logger.exception("A process of the worker failed.")
        finally:
            _flush()
            os._exit(code)

    def _die_with(self, parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK)
        if self.leader:
            kill_group(os.getpid())
        os._exit(1)


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()


def _disown_connections() -> None:
    """Closing the parent's connection in the usual way would end its session."""
    for inherited in connections.all(initialized_only=True):
        if inherited.connection and not inherited.connection.closed:
            os.close(inherited.connection.fileno())
        del connections[inherited.alias]
