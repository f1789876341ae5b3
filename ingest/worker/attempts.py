"""What happens inside a child: it imports the customer's modules, then makes one attempt after another."""

import asyncio
import inspect
import json
import os
import signal
import sys
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

from django.conf import settings
from django.db import connections
from django.utils import timezone

from ingest import handlers
from ingest.actions.runs.claiming import Claim
from ingest.actions.runs.recording import Result
from ingest.models import events
from ingest.models.encryption import decrypt
from ingest.models.runs import AttemptOutcome
from ingest.rules import content
from ingest.rules.failures import cause_of
from ingest.rules.handling import Event
from ingest.rules.keys import superseded


def serve(pipe: Connection) -> None:
    """First send the handlers' definitions, or else why there are none. Then answer each claim with its result."""
    pid = os.getpid()
    for module in settings.RECIBO_HANDLERS:
        try:
            import_module(module)
        except BaseException as error:
            pipe.send(f"The module {module!r}, named in RECIBO_HANDLERS, cannot be imported:\n{_traceback(error)}")
            return
    pipe.send([definition for definition, _ in handlers._registry.values()])
    with suppress(EOFError):
        while True:
            result = attempt(pipe.recv())
            if os.getpid() != pid:  # The handler forked, and returned twice.
                return
            _tidy()
            pipe.send(result)


def attempt(claim: Claim) -> Result:
    event = None
    try:
        event = event_of(claim)
        if claim.encrypted_url:
            from ingest.actions.forwarding.sending import forward  # Slow to import, and most workers never need it.

            secrets = [decrypt(secret) for secret in claim.encrypted_secrets]
            return forward(event, decrypt(claim.encrypted_url), secrets, timezone.now())
        _, function = handlers._registry[claim.handler]
        if inspect.isawaitable(returned := function(event)):
            asyncio.run(_awaited(returned))
    except BaseException as raised:
        outcome = AttemptOutcome.PERMANENT if isinstance(raised, handlers.PermanentError) else AttemptOutcome.ERROR
        error = _summary(raised)
        return Result(outcome, error, cause_of(error, event and content.payload(claim.body)), _traceback(raised))
    return Result(AttemptOutcome.SUCCEEDED)


def event_of(claim: Claim) -> Event:
    stored = events.Event(
        fingerprint=claim.fingerprint, provider_event_id=claim.provider_event_id, stored_facts=json.loads(claim.facts)
    )
    payment = claim.payment
    return Event(
        id=claim.event_id,
        type=claim.type,
        source=claim.source,
        external_id=claim.external_id,
        data=content.payload(claim.body) or {},
        payment=payment,
        superseded=payment is not None and superseded(stored.facts, payment.state, payment.dispute),
        idempotency_key=stored.idempotency_key(claim.handler),
        movement_key=claim.movement_key,
        attempt=claim.attempt,
    )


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
