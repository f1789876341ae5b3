"""A child process that can be started again and again, and never leaves anything running behind it."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import psutil

MARK = "RECIBO_CHILD"
PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


def stop_with_parent(stop_signal: signal.Signals) -> None:
    """Have the kernel signal this process when its parent dies, even of SIGKILL."""
    if sys.platform == "linux":
        LIBC.prctl(PR_SET_PDEATHSIG, int(stop_signal))


class Child:
    stop_signal = signal.SIGTERM
    grace = 10.0  # Seconds from the stop signal to SIGKILL.

    def __init__(
        self, name: str, command: Sequence[object], owner: object, env: Mapping[str, str] = os.environ
    ) -> None:
        self.name = name
        self.command = [str(word) for word in command]
        self.env = env
        # Descendants inherit the mark, so they are found even after their parents, or we, were killed.
        self.mark = f"{name} of {owner}"
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self, **options: Any) -> None:
        self.end_leftovers()
        self.process = subprocess.Popen(
            self.command,
            env={**self.env, MARK: self.mark},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop the children in order.
            preexec_fn=lambda: stop_with_parent(self.stop_signal),
            **options,
        )

    def ask_to_stop(self) -> None:
        if self.process:
            self.process.send_signal(self.stop_signal)

    def wait_or_kill(self, deadline: float) -> None:
        if self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(deadline - time.monotonic())
            self.kill()

    def stop(self) -> None:
        self.ask_to_stop()
        self.wait_or_kill(time.monotonic() + self.grace)

    def kill(self) -> None:
        if self.process:
            _kill(self.family())
            self.process.wait()
            self.end_leftovers()

    def family(self) -> list[psutil.Process]:
        """The running process and its descendants."""
        if self.process and self.running:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(self.process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def end_leftovers(self) -> None:
        while leftovers := [process for process in psutil.process_iter() if self._is_leftover(process)]:
            _kill(leftovers)
            time.sleep(0.05)

    def owns(self, process: psutil.Process) -> bool:
        return process.environ().get(MARK) == self.mark and process.uids().real == os.getuid()

    def _is_leftover(self, process: psutil.Process) -> bool:
        try:
            return process.pid != os.getpid() and self.owns(process) and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, OSError):
            return False


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
