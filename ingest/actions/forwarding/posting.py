"""A POST on a kept connection, which ends by a deadline. httpx would take several times the processor."""

import io
import select
import socket
import ssl
import time
from base64 import b64encode
from contextlib import suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, NamedTuple

import httpx

# In seconds.
CONNECT = 5
BODY_DEADLINE = 1  # For the answer's body, after its headers. It is only kept to be shown.
KEEP_ALIVE = 4  # Under the 5 after which many servers close an idle connection.

ANSWER_BYTES = 1024
MOST_READ = 65_536  # A connection can be used again only if the whole answer was read.


class ConnectError(OSError):
    """Nothing was sent, so another of the host's addresses can be tried."""


class ConnectTimeout(ConnectError, TimeoutError):
    pass


class Answer(NamedTuple):
    status: int
    retry_after: str
    text: str  # The start of its body.


class Poster:
    """Posts to one URL at the address that was checked, since a second DNS look-up could give another."""

    def __init__(self, url: httpx.URL, address: str) -> None:
        self.url, self.address = url, address
        self.headers = {"Host": url.netloc.decode()}
        if url.userinfo:
            self.headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
        self.http = HTTPConnection(address, 0)
        self.wire: _Wire | None = None
        self.used_at = 0.0

    def post(self, headers: dict[str, str], body: bytes, deadline: float) -> Answer:
        try:
            self.wire = self.http.sock = wire = self._kept() or self._connect(deadline)
            wire.deadline = deadline
            self.http.request("POST", self.url.raw_path.decode(), body, self.headers | headers)
            response = self._response()
        except BaseException:
            self.close()
            raise
        wire.deadline, text = time.monotonic() + BODY_DEADLINE, b""
        with suppress(OSError, HTTPException, ValueError):  # The status counts.
            while len(text) <= MOST_READ and (part := response.read1(MOST_READ)):
                text += part
        read_whole = response.length == 0 or (response.chunked and response.isclosed())
        if response.will_close or not read_whole:
            self.close()
        response.close()
        self.used_at = time.monotonic()
        return Answer(
            response.status, response.getheader("Retry-After", ""), text[:ANSWER_BYTES].decode(errors="replace")
        )

    def close(self) -> None:
        self.http.close()
        if self.wire:
            self.wire.socket.close()
            self.wire = None

    def _response(self) -> HTTPResponse:
        response = self.http.getresponse()
        while 102 <= response.status < 200:  # Such as Early Hints. `http.client` skips only 100.
            response.headers = None  # type: ignore[assignment]
            response.begin()
        return response

    def _kept(self) -> "_Wire | None":
        """An idle connection with something to read has been closed by the server."""
        if self.wire and (time.monotonic() > self.used_at + KEEP_ALIVE or self.wire.poller.poll(0)):
            self.close()
        return self.wire

    def _connect(self, deadline: float) -> "_Wire":
        secure = self.url.scheme == "https"
        seconds = min(CONNECT, _left(deadline))
        try:
            opened = socket.create_connection((self.address, self.url.port or (443 if secure else 80)), seconds)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # The certificate must be for the name, not for the address.
            return _Wire(
                trusted().wrap_socket(opened, server_hostname=self.url.raw_host.decode()) if secure else opened
            )
        except OSError as error:
            raise (ConnectTimeout if isinstance(error, TimeoutError) else ConnectError)(str(error)) from error


class _Wire(io.RawIOBase):
    """A socket as `http.client` uses it. A socket times each read alone, so an answer that drips would never end."""

    def __init__(self, opened: socket.socket) -> None:
        self.socket, self.deadline, self.poller = opened, 0.0, select.poll()
        self.poller.register(opened, select.POLLIN)

    def sendall(self, data: bytes) -> None:
        self.socket.settimeout(_left(self.deadline))
        self.socket.sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.socket.settimeout(_left(self.deadline))
        return self.socket.recv_into(buffer)

    def close(self) -> None:
        """Each answer closes its file, and the socket is kept for the next."""


def _left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError("the answer did not come in time")
    return left


@cache
def trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()
