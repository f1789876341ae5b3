"""An HTTP connection that is used again, and whose requests end by a deadline."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from threading import Timer
from typing import Any

import httpx

# In seconds.
CONNECT = 5
BODY_DEADLINE = 1  # For the answer's body, after its headers. It is only kept to be shown.
KEEP_ALIVE = 4  # Under the 5 after which many servers close an idle connection.

ANSWER_BYTES = 1024
MOST_READ = 65_536  # A connection can be used again only if the whole answer was read.

Answer = tuple[httpx.Response, str]  # With the start of its body.


class Connection:
    """A connection to one address of one host name, kept open between requests."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        limits = httpx.Limits(max_connections=1, keepalive_expiry=KEEP_ALIVE)
        timeout = httpx.Timeout(None, connect=CONNECT)
        self.client = httpx.Client(verify=tls or _trusted(), timeout=timeout, limits=limits, trust_env=False)
        self.socket: socket.socket | None = None
        self.cut_off = False

    def post(self, address: str, url: httpx.URL, headers: dict[str, str], body: str, seconds: float) -> Answer:
        request = self._request("POST", address, url, headers, body)
        with self._deadline(seconds):
            response = self.client.send(request, stream=True)
        answer = b""
        with suppress(httpx.TransportError), closing(response), self._deadline(BODY_DEADLINE):  # The status counts.
            for part in response.iter_raw():
                if len(answer := answer + part) > MOST_READ:
                    break
        return response, answer[:ANSWER_BYTES].decode(errors="replace")

    def fetch(
        self, address: str, url: httpx.URL, headers: dict[str, str], body: str | None, seconds: float, most: int
    ) -> tuple[httpx.Response, bytes]:
        """A GET, or with a body a POST. The whole answer must come in time. Reading stops once past `most` bytes."""
        request, answer = self._request("GET" if body is None else "POST", address, url, headers, body), bytearray()
        with self._deadline(seconds), closing(self.client.send(request, stream=True)) as response:
            for part in response.iter_raw():
                answer += part
                if len(answer) > most:
                    break
        if self.cut_off:  # An answer of no stated length seems to end where it was cut.
            raise httpx.ReadTimeout("the answer did not come in time")
        return response, bytes(answer)

    def _request(
        self, method: str, address: str, url: httpx.URL, headers: dict[str, str], body: str | None
    ) -> httpx.Request:
        """It goes to the address that was checked, since a second DNS look-up could give another."""
        self.client.cookies.clear()
        return self.client.build_request(
            method,
            url.copy_with(host=address),
            content=body,
            headers={**headers, "Host": url.netloc.decode()},
            # The certificate must be for the name, not for the address.
            extensions={"sni_hostname": url.raw_host.decode(), "trace": self._note_socket},
        )

    @contextmanager
    def _deadline(self, seconds: float) -> Iterator[None]:
        """httpx times each read alone, so an answer that drips would never end."""
        self.cut_off, timer = False, Timer(seconds, self._cut_off)
        timer.start()
        try:
            yield
        except httpx.TransportError as error:
            if self.cut_off:
                raise httpx.ReadTimeout("the answer did not come in time") from error
            raise
        finally:
            timer.cancel()
            timer.join()

    def _note_socket(self, step: str, details: dict[str, Any]) -> None:
        if step in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            self.socket = details["return_value"].get_extra_info("socket")
            if self.cut_off:
                self._cut_off()

    def _cut_off(self) -> None:
        self.cut_off = True
        if self.socket:
            with suppress(OSError):  # Not SSLSocket's own shutdown, which would go on without encryption.
                socket.socket.shutdown(self.socket, socket.SHUT_RDWR)


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()
