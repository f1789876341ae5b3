"""Runs a plug-in's code in a child process, which is killed if it overruns. No thread could be stopped in that way.

The built-in providers run in the caller's process, which the rate of receiving depends on.
"""

import io
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ingest.rules.providers.base import Provider
from ingest.rules.providers.registry import PROVIDERS

T = TypeVar("T")
SECONDS = 3  # For one delivery.
START_SECONDS = 20
MOST_IDLE = 4


class ProviderFault(Exception):
    """A provider's code raised. The text is its traceback."""


class Overrun(ProviderFault):
    """It gave no answer in time, or its process died."""


class CannotStart(ProviderFault):
    """No process could be started for it, which says nothing of the delivery at hand."""


def guarded(function: Callable[..., T], provider: Provider, *arguments: Any) -> T:
    """`function(provider, *arguments)`, or ProviderFault. A plug-in's arguments and result must be picklable."""
    if not provider.isolated:
        try:
            return function(provider, *arguments)
        except Exception as error:
            raise _fault(error) from None
    idle = _idle[os.getpid(), provider.name]  # A forked process must not talk to its parent's children.
    child = _take(idle) or _Child(provider.name)
    result = child.call(function, provider, *arguments)
    if len(idle) < MOST_IDLE:
        idle.append(child)
    else:
        child.end()
    if isinstance(result, ProviderFault):
        raise result
    return result


class _Child:
    def __init__(self, name: str) -> None:
        ours, theirs = socket.socketpair()
        self._pipe = Connection(ours.detach())
        try:
            with theirs:
                self.process = subprocess.Popen(
                    [sys.executable, "-c", f"from {__name__} import serve; serve({theirs.fileno()}, {name!r})"],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                )
            self._receive(START_SECONDS)
        except (OSError, Overrun) as error:
            raise CannotStart(f"The process of the provider {name} did not start. {error}") from None

    def call(self, *call: Any) -> Any:
        with suppress(OSError):  # Receiving then finds that it is gone.
            self._pipe.send_bytes(_dump((SECONDS, *call)))
        return self._receive(SECONDS)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._pipe.close()

    def _receive(self, seconds: float) -> Any:
        try:
            if self._pipe.poll(seconds):
                return pickle.loads(self._pipe.recv_bytes())
            cause = f"It gave no answer in {seconds} s."
        except (EOFError, OSError):
            cause = "Its process ended."
        self.end()
        raise Overrun(cause)


_idle = defaultdict[tuple[int, str], list[_Child]](list)


def _take(idle: list[_Child]) -> _Child | None:
    with suppress(IndexError):
        while (child := idle.pop()).process.poll() is not None:
            child.end()
        return child
    return None


def serve(descriptor: int, name: str) -> None:
    """The child. It ends when its parent closes the pipe, or dies."""
    for number in (signal.SIGINT, signal.SIGTERM):  # The parent finishes the delivery at hand before it stops.
        signal.signal(number, signal.SIG_IGN)
    logging.getLogger("ingest").setLevel(logging.CRITICAL)  # The parent has said which plug-ins are left out.
    pipe = Connection(descriptor)
    with suppress(EOFError, OSError):
        pipe.send_bytes(_dump(PROVIDERS[name].name))
        while True:
            seconds, function, *arguments = pickle.loads(pipe.recv_bytes())
            signal.alarm(int(seconds) + 2)  # Ends it even if the parent has died meanwhile.
            try:
                answer = _dump(function(*arguments))
            except BaseException as error:
                answer = _dump(error)
            signal.alarm(0)
            pipe.send_bytes(answer)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A provider travels as its name, and an exception as its traceback."""
        if isinstance(value, Provider):
            return _installed, (value.name,)
        return (ProviderFault, _fault(value).args) if isinstance(value, BaseException) else NotImplemented


def _dump(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _installed(name: str) -> Provider:
    return PROVIDERS[name]


def _fault(error: BaseException) -> ProviderFault:
    return ProviderFault("".join(traceback.format_exception(error, limit=-8))[-4000:])
