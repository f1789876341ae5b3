"""Reads request bodies within limits of size, time and shared memory."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import Any

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

LARGEST = 2**20
SECONDS = 30
SHARED_BYTES = 128 * 2**20


class Unfinished(Exception):
    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


class Bodies:
    def __init__(self) -> None:
        self._sizes: dict[asyncio.Timeout, int] = {}  # Of the bodies being read, oldest first.
        self._total = 0

    async def read(self, receive: Receive, content_length: str) -> bytes:
        length = int(content_length[:20]) if content_length.isdecimal() else None
        if length is not None and length > LARGEST:
            raise Unfinished(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        body = bytearray()
        clock = asyncio.timeout(SECONDS)
        self._sizes[clock] = 0
        try:
            async with clock:
                while (message := await receive())["type"] == "http.request":
                    chunk = message.get("body", b"")
                    body += chunk
                    if len(body) > LARGEST:
                        raise Unfinished(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
                    if not message.get("more_body"):
                        break
                    self._count(clock, len(chunk))
        except TimeoutError:
            late = clock in self._sizes
            raise Unfinished(HTTPStatus.REQUEST_TIMEOUT if late else HTTPStatus.SERVICE_UNAVAILABLE) from None
        finally:
            self._total -= self._sizes.pop(clock, 0)
        if message["type"] != "http.request" or length not in (None, len(body)):
            raise Unfinished(HTTPStatus.BAD_REQUEST)
        return bytes(body)

    def _count(self, clock: asyncio.Timeout, size: int) -> None:
        """When memory runs out the slowest senders are cut off, so that they cannot keep a prompt one out."""
        if clock in self._sizes:
            self._sizes[clock] += size
            self._total += size
        while self._total > SHARED_BYTES:
            oldest = next(iter(self._sizes))
            self._total -= self._sizes.pop(oldest)
            if not oldest.expired():
                oldest.reschedule(0)
