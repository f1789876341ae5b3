"""Serves a provider's `standin` module on a local port, in place of its API. It can be told to misbehave."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from random import Random
from threading import Event, Thread
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from ingest.actions.lookups import transport
from ingest.providers import PROVIDERS, Body
from ingest.rules import content
from ingest.rules.providers.call import Book, Call, Misbehaviour

REFUSALS = {
    Misbehaviour.UNAUTHORIZED: 401,
    Misbehaviour.FORBIDDEN: 403,
    Misbehaviour.LIMITED: 429,
    Misbehaviour.LIMITED_WITH_RETRY_AFTER: 429,
    Misbehaviour.FAILING: 502,
    Misbehaviour.REDIRECT: 302,
}


class StandIn(ThreadingHTTPServer):
    """It serves for as long as it is used as a context manager."""

    def __init__(self, provider: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.module = import_module(".standin", type(PROVIDERS[provider]).__module__)
        self.url = f"http://127.0.0.1:{self.server_port}{self.module.ROOT}"
        self.book: Book = {}
        self.calls = 0
        self.token, self.dice, self.closing = secrets.token_hex(), Random(0), Event()
        self.retry_after = 1
        self.misbehave(None)

    def __enter__(self) -> Self:
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def record(self, bodies: Iterable[Body]) -> None:
        """Learn of the payments that these webhooks tell of."""
        for body in bodies:
            self.module.record(self.book, body)

    def misbehave(self, how: Misbehaviour | None, after: int = 0, times: int = 2**31) -> None:
        """In the next `times` calls, once `after` have been answered well."""
        self.how, self.when = how, range(self.calls + after, self.calls + after + times)


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_GET(self) -> None:
        server, url = self.server, urlsplit(self.path)
        how, server.calls = server.how if server.calls in server.when else None, server.calls + 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if how == Misbehaviour.EXPIRED_TOKEN:
            server.token = secrets.token_hex()
        if how == Misbehaviour.HANG:
            server.closing.wait()
        elif how in REFUSALS:
            wait = {"Retry-After": server.retry_after} if how == Misbehaviour.LIMITED_WITH_RETRY_AFTER else {}
            # A provider may well repeat what it was sent, which must then not be stored.
            self._send(REFUSALS[how], content.encode({"sent": str(self.headers)}), Location="/elsewhere", **wait)
        elif how == Misbehaviour.HTML:
            self._send(200, b"<!doctype html><h1>Under maintenance</h1>", **{"Content-Type": "text/html"})
        elif how == Misbehaviour.TOO_LARGE:
            self._send(200, b" " * transport.MOST_MEGABYTES * 2**20 + b"{}")
        elif how == Misbehaviour.DRIP:
            self._send(200, b"{")
            with suppress(OSError):
                while not server.closing.wait(0.05):
                    self.wfile.write(b" ")
        else:
            path, headers = unquote(url.path), {name.lower(): value for name, value in self.headers.items()}
            call = Call(self.command, path, dict(parse_qsl(url.query)), headers, body, server.token, how, server.dice)
            status, answer = server.module.serve(call, list(server.book.values()))
            self._send(status, content.encode(answer))

    do_POST = do_GET

    def _send(self, status: int, body: bytes, **headers: Any) -> None:
        with suppress(OSError):  # The caller may have given up.
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
