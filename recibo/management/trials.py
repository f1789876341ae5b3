"""The checks of `recibo doctor` that do what the endpoint, the workers and a provider do, and leave nothing behind."""

import asyncio
import secrets
import socket
import ssl
import time
from datetime import datetime
from http.client import HTTPException, HTTPResponse
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error, connection, connections, transaction

from ingest.actions.errors import ActionError
from ingest.actions.runs.claiming import claim
from ingest.actions.waking import CHANNEL
from ingest.endpoint.app import PREFIX, PROBE
from ingest.endpoint.database import Database
from ingest.endpoint.store import Store
from ingest.models.sources import Source
from ingest.worker.listening import POLL, Listener

ROUNDS = 8  # A statement is prepared at its sixth use, and a pooler may change the server between any two.
PATIENCE = 5  # Seconds.
POOLER = "If DATABASE_URL leads to a pooler, put it in transaction mode, and give it 20 server connections or more."


def work(now: datetime) -> str:
    try:
        for _ in range(ROUNDS):
            claim([], [], 1, 0)
        with transaction.atomic():  # Workers hold connections while deliveries come.
            claim([], [], 1, 0)
            stores = asyncio.run(_endpoint_stores())
    except Error as error:
        raise ActionError(f"Workers cannot claim runs ({_cause(error)}). {POOLER}") from None
    if not stores:
        raise ActionError(f"The endpoint cannot store a delivery while a worker is busy. {POOLER}")
    return "deliveries can be stored, and runs claimed"


def waking(now: datetime) -> str:
    if not connection.pooled:  # type: ignore[attr-defined]
        if not _hears(connection):
            raise ActionError("Notifications do not arrive, so work waits for timers. Connect without the proxy.")
        return "workers hear of new work at once"
    if "direct" not in connections:
        return f"behind a pooler, workers poll every {POLL} s; RECIBO_DIRECT_DATABASE_URL would wake them at once"
    direct: Any = connections["direct"]
    try:
        if direct.pooled:
            raise ActionError("RECIBO_DIRECT_DATABASE_URL leads to a pooler, so workers poll. Name the server itself.")
        if not _hears(direct):
            raise ActionError("RECIBO_DIRECT_DATABASE_URL leads to another database, so work waits for timers.")
    except Error as error:
        raise ActionError(f"RECIBO_DIRECT_DATABASE_URL cannot be used ({_cause(error)}), so workers poll.") from None
    return "behind a pooler, workers hear of new work at once through RECIBO_DIRECT_DATABASE_URL"


def front(now: datetime) -> str:
    if not (url := settings.RECIBO_WEBHOOK_URL):
        raise ActionError("No public address is set. Set RECIBO_URL or RECIBO_WEBHOOK_URL.")
    if _arriving(url, []) is None:
        raise ActionError(f"{url} answers, but not from this version of Recibo. Check what it passes {PREFIX} to.")
    in_use = {name for source in Source.objects.filter(archived_at=None) for name in source.rules.signature_headers}
    if not (spaced := sorted(name for name in in_use if " " in name)):
        return f"{url} reaches the endpoint; no source's provider has a space in a header's name"
    if _arriving(url, spaced) != len(spaced):
        raise ActionError(
            f"{url} does not pass on {', '.join(spaced)}, so such deliveries cannot be verified or recovered. "
            "Use deploy/haproxy.cfg, with a version of HAProxy that keeps names with a space, such as 2.6."
        )
    return f"{url} reaches the endpoint, and passes on headers with a space in their name"


async def _endpoint_stores() -> bool:
    store = Store(Database("wake the workers"))
    try:
        for _ in range(ROUNDS):
            if not await store.ready():
                return False
        return True
    finally:
        await store.close()


def _hears(database: Any) -> bool:
    listener = Listener(Event(), topic="doctor")
    listener.hear(database, until=0)
    with connection.cursor() as cursor:
        cursor.execute(f"NOTIFY {CHANNEL}, 'doctor'")
    return listener.hear(database, time.monotonic() + PATIENCE * settings.RECIBO_TIME_SCALE)


def _arriving(url: str, names: list[str]) -> int | None:
    """How many of these headers reach the endpoint, if it answers. No HTTP client will send a name with a space."""
    address, mark = urlsplit(url), secrets.token_hex(16)
    headers = {"Host": address.netloc, "Content-Length": "0", **dict.fromkeys([PROBE, *names], mark)}
    lines = [f"POST {PREFIX}doctor-{mark} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    secure = address.scheme == "https"
    try:
        wire = socket.create_connection((address.hostname, address.port or (443 if secure else 80)), PATIENCE)
        if secure:
            wire = ssl.create_default_context().wrap_socket(wire, server_hostname=address.hostname)
        with wire, HTTPResponse(wire) as answer:
            wire.sendall("\r\n".join(lines).encode())
            answer.begin()
            count = answer.getheader(PROBE, "")
    except (OSError, HTTPException) as error:
        raise ActionError(f"{url} cannot be reached from here ({_cause(error)}).") from None
    return int(count) if count.isdecimal() else None


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
