"""An httpx connection whose requests end by a deadline."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Timer
from typing import Any

import httpx

from ingest.actions.forwarding.posting import CONNECT, trusted


class Connection:
    """A connection to one address of one host name."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        timeout = httpx.Timeout(None, connect=CONNECT)
        self.client = httpx.Client(verify=tls or trusted(), timeout=timeout, trust_env=False)
        self.socket: socket.socket | None = None
        self.cut_off = False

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
