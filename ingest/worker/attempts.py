"""What happens inside a child: it imports the customer's modules, then makes one attempt after another."""

import asyncio
import inspect
import os
import signal
import sys
import time
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple

import psutil
from django.conf import settings
from django.db import connections
from django.utils import timezone

from ingest import handlers
from ingest.actions.patterns import is_for_other_code
from ingest.actions.runs.loading import Claim
from ingest.actions.runs.recording import LONGEST_ERROR, LONGEST_TRACEBACK, Result, shortened
from ingest.actions.runs.registry import MOVED
from ingest.models.encryption import decrypt
from ingest.models.runs import AttemptOutcome
from ingest.rules.failures import cause_of
from ingest.rules.handling import Subject

if TYPE_CHECKING:
    from ingest.actions.forwarding.sending import Sender

OTHER_CODE_WAIT = 15  # Seconds until a run is offered again, after a worker with other code for its handler took it.
OTHER_PATTERNS = "Interrupted: only another worker's code for the handler takes this type. It is left for that worker."
# A child is replaced at either limit, which bounds what a handler leaks.
MOST_ATTEMPTS = 20_000
MOST_GROWTH = 256 * 2**20  # Bytes, since its import.


class Done(NamedTuple):
    """A child's last word on a batch. It began none of the claims that it has given no result for."""

    succeeded: int
    seconds: float
    worn: bool  # It should be replaced.


def serve(pipe: Connection) -> None:
    """First send the handlers' definitions, or else why there are none. Then work through each batch of claims."""
    pid = os.getpid()
    for module in settings.RECIBO_HANDLERS:
        try:
            import_module(module)
        except BaseException as error:
            pipe.send(f"The module {module!r}, named in RECIBO_HANDLERS, cannot be imported:\n{_traceback(error)}")
            return
    pipe.send([definition for definition, _ in handlers._registry.values()])
    process, attempts = psutil.Process(), 0
    most_memory = process.memory_info().rss + MOST_GROWTH
    with suppress(EOFError):
        while True:
            claims, begin_by = pipe.recv()
            started, succeeded = time.monotonic(), 0
            for claim in claims:
                result = attempt(claim)
                if os.getpid() != pid:  # The handler forked, and returned twice.
                    return
                _tidy()
                pipe.send(result)
                attempts += 1
                succeeded += result.outcome == AttemptOutcome.SUCCEEDED
                # The clock is read after the result is sent, so past `begin_by` the parent knows what is begun.
                if result.outcome != AttemptOutcome.SUCCEEDED or time.monotonic() > begin_by:
                    break
            worn = attempts >= MOST_ATTEMPTS or process.memory_info().rss > most_memory
            pipe.send(Done(succeeded, time.monotonic() - started, worn))


def attempt(claim: Claim) -> Result:
    given = None
    try:
        if refusal := _wrong_subject(claim):
            return refusal
        given, at = claim.open()
        if claim.encrypted_url:
            secrets = [decrypt(secret) for secret in claim.encrypted_secrets]
            return _sender().forward(given, at, decrypt(claim.encrypted_url), secrets, timezone.now())
        definition, function = handlers._registry[claim.handler]
        if is_for_other_code(definition, given.type):
            return Result(AttemptOutcome.INTERRUPTED, OTHER_PATTERNS, retry_after=OTHER_CODE_WAIT)
        if inspect.isawaitable(returned := function(given)):
            asyncio.run(_awaited(returned))
    except BaseException as raised:
        outcome = AttemptOutcome.PERMANENT if isinstance(raised, handlers.PermanentError) else AttemptOutcome.ERROR
        # Shortened here, or a huge message would hold up the dispatcher.
        error, trace = shortened(_summary(raised), LONGEST_ERROR), shortened(_traceback(raised), LONGEST_TRACEBACK)
        return Result(outcome, error, cause_of(error, given and _values(claim)), trace)
    return Result(AttemptOutcome.SUCCEEDED)


def _wrong_subject(claim: Claim) -> Result | None:
    """A function written for changes is never given an event, nor the reverse."""
    takes = Subject(claim.handler_subject) if claim.encrypted_url else handlers._registry[claim.handler][0].subject
    if takes == claim.subject:
        return None
    if claim.subject != claim.handler_subject:
        return Result(AttemptOutcome.PERMANENT, MOVED[takes])
    error = f"Interrupted: this worker's code for the handler takes {takes}. Restart the workers with the same code."
    return Result(AttemptOutcome.INTERRUPTED, error, retry_after=OTHER_CODE_WAIT)


def _values(claim: Claim) -> object:
    """The texts that differ from one run to the next, read again because the handler may have altered its copy."""
    given, _ = claim.open()
    return given.data if isinstance(given, handlers.Event) else [given.external_id, given.payment.external_id]


@cache
def _sender() -> "Sender":
    from ingest.actions.forwarding.sending import Sender  # Slow to import, and most workers never need it.

    return Sender()


async def _awaited(awaitable: Awaitable[object]) -> None:
    await awaitable


def _summary(error: BaseException) -> str:
    try:
        message = str(error).strip()
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def _traceback(error: BaseException) -> str:
    """From the customer's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith((__name__, "importlib")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _tidy() -> None:
    """Cancel an alarm and roll back a transaction that the handler left, and flush what it printed."""
    signal.alarm(0)
    for used in connections.all(initialized_only=True):
        with suppress(Exception):
            used.close()
        del connections[used.alias]
    with suppress(Exception):
        sys.stdout.flush()
