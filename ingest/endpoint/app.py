"""Reads the bytes, checks the signature, commits the delivery, and only then answers."""

import json
import time
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any

from django.conf import settings

from ingest.endpoint.bodies import Bodies, Receive, Unfinished
from ingest.endpoint.database import Database, Unavailable
from ingest.endpoint.plugins import Plugins
from ingest.endpoint.source_cache import SourceCache
from ingest.endpoint.store import ROW_BYTES, Arrival, Store
from ingest.rules import addresses
from ingest.rules.providers.request import headers_of
from ingest.rules.signatures import Verdict
from ingest.rules.verification import allowance

Scope = dict[str, Any]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]
Header = tuple[bytes, bytes]

PREFIX = "/webhooks/"
PROBE = "x-recibo-doctor"
SUBJECT_HEADER = "x-client-subject"  # Of the client certificate that the TLS front accepted.
CLOSE = (b"connection", b"close")  # What is left of the request's body is not worth reading.


class Endpoint:
    """Serves /webhooks/<source> and /healthz, and hands every other request to `pages`."""

    def __init__(self, pages: Application, clock: Callable[[], float] = time.time) -> None:
        self._pages = pages
        self._clock = clock
        self._proxies = settings.RECIBO_TRUSTED_PROXIES
        self._control = Database("read the sources and wake the workers")
        self._sources = SourceCache(self._control)
        self._store = Store(self._control)
        self._bodies = Bodies()
        self._plugins = Plugins()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["type"] == "http" else ""
        try:
            if path.startswith(PREFIX):
                await self._deliver(path[len(PREFIX) :].removesuffix("/"), scope, receive, send)
            elif path in ("/healthz", "/healthz/"):
                await self._report_health(scope, send)
            else:
                await self._pages(scope, receive, send)
        except Unfinished as unfinished:
            await _answer(send, unfinished.status, CLOSE)
        except Unavailable:
            await _answer(send, HTTPStatus.SERVICE_UNAVAILABLE, (b"retry-after", b"5"))

    async def close(self) -> None:
        await self._store.close()
        await self._sources.readings.finish()
        await self._control.close()
        self._plugins.close()

    async def _deliver(self, path: str, scope: Scope, receive: Receive, send: Send) -> None:
        received = self._clock()
        name, slash, suffix = path.partition("/")
        headers = headers_of(scope["headers"])
        # The body comes first: a sender that is answered in the middle of it may see a reset and no answer.
        body = await self._bodies.read(receive, headers.get("content-length", ""))
        if not (verifier := await self._sources.verifier(name)):
            return await _answer(send, HTTPStatus.NOT_FOUND, *_probed(headers))
        if not verifier.provider.installed:  # Nothing is stored, since nothing says which headers are tokens.
            raise Unavailable
        if slash and slash + suffix not in verifier.provider.suffixes:
            return await _answer(send, HTTPStatus.NOT_FOUND)
        if scope["method"] != "POST":
            return await _answer(send, HTTPStatus.METHOD_NOT_ALLOWED, (b"allow", b"POST"))
        peer = scope["client"][0] if scope.get("client") else ""
        address = addresses.sender(peer, headers.get("x-forwarded-for", ""), self._proxies)
        subject = headers.get(SUBJECT_HEADER, "")
        if subject and not addresses.within(peer, self._proxies):  # Anyone else could have written it.
            subject = ""
        headers = verifier.keep(headers, scope.get("query_string", b"").decode("latin-1"), subject)
        if verifier.provider.isolated:
            proof = await self._plugins.prove(verifier, headers, body)
        else:
            proof = verifier.prove(headers, body)
        verdict = verifier.judge(proof, address, received)
        verified = verdict == Verdict.VERIFIED
        stored_headers = json.dumps(headers)
        arrival = Arrival(
            verifier.source_id,
            received,
            address or "",
            stored_headers,
            body,
            verdict.value,
            proof.secret_id or 0,
            proof.event_id,
            "" if verified else allowance(verdict, proof).value,
            len(body) + len(stored_headers) + ROW_BYTES,
        )
        if not await self._store.commit(arrival) or verdict == Verdict.ERROR:
            raise Unavailable
        return await _answer(send, HTTPStatus.OK if verified else HTTPStatus.UNAUTHORIZED)

    async def _report_health(self, scope: Scope, send: Send) -> None:
        if scope["method"] not in ("GET", "HEAD"):
            return await _answer(send, HTTPStatus.METHOD_NOT_ALLOWED, (b"allow", b"GET, HEAD"))
        await self._sources.verifier("")  # Without the sources and their secrets, nothing can be stored.
        if not await self._store.ready():
            raise Unavailable
        return await _answer(send, HTTPStatus.OK, (b"cache-control", b"no-store"))


def _probed(headers: Mapping[str, str]) -> list[Header]:
    """`recibo doctor` sends several headers of one value, and learns how many of the others the front passed on."""
    if PROBE not in headers:
        return []
    return [(PROBE.encode(), b"%d" % (list(headers.values()).count(headers[PROBE]) - 1))]


async def _answer(send: Send, status: HTTPStatus, *headers: Header) -> None:
    """The verdict is left out: it would tell a forger how near it came."""
    body = f"{status.phrase}\n".encode()
    start = [(b"content-type", b"text/plain"), (b"content-length", b"%d" % len(body)), *headers]
    await send({"type": "http.response.start", "status": int(status), "headers": start})
    await send({"type": "http.response.body", "body": body})
