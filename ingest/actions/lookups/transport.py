"""One request to a provider, within the guards on its address, its time and its size."""

import ssl
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from ipaddress import ip_address

import httpx
from django.conf import settings

from ingest.actions.forwarding.sending import AddressRefused, addresses_of
from ingest.actions.lookups.connection import Connection
from ingest.rules.troubles import Failure, Trouble

DEADLINE = 10  # Seconds for the whole answer.
MOST_MEGABYTES = 8
HEADERS = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "Recibo"}


def send(
    url: httpx.URL, headers: Mapping[str, str], body: str | None, certificate: str
) -> tuple[httpx.Response, bytes]:
    """A redirect is not followed, since it would take the credentials elsewhere."""
    deadline, most = time.monotonic() + DEADLINE, MOST_MEGABYTES * 2**20
    try:
        addresses = allowed_addresses(url)
        with closing((connection := Connection(presenting(certificate) if certificate else None)).client):
            while True:
                address, left = addresses.pop(0), deadline - time.monotonic()
                try:
                    response, answer = connection.fetch(address, url, HEADERS | dict(headers), body, left, most)
                    break
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if not addresses or time.monotonic() > deadline:
                        raise
    except AddressRefused:
        raise Failure(Trouble.ADDRESS) from None
    except httpx.TimeoutException:
        raise Failure(Trouble.TIMEOUT, DEADLINE) from None
    except (httpx.HTTPError, OSError) as error:  # Its text may quote a header.
        raise Failure(Trouble.TLS if _is_of_tls(error) else Trouble.UNREACHABLE) from None
    if len(answer) > most:
        raise Failure(Trouble.TOO_LARGE, MOST_MEGABYTES)
    return response, answer


def allowed_addresses(url: httpx.URL) -> list[str]:
    """As for forwarding. Credentials go unencrypted only to a network that the installation names as its own."""
    found = addresses_of(url)
    own = [one for one in found if any(ip_address(one) in network for network in settings.RECIBO_FORWARD_NETWORKS)]
    if url.scheme != "https" and not own:
        raise Failure(Trouble.ADDRESS)
    return found if url.scheme == "https" else own


def presenting(certificate: str) -> ssl.SSLContext:
    """`certificate` is PEM, with its key. Python loads one only from a file, which only this user can read."""
    context = httpx.create_ssl_context()
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(certificate)
        file.flush()
        context.load_cert_chain(file.name, password="")
    return context


def _is_of_tls(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error is not None
