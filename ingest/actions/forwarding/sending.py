"""One signed POST to a destination."""

import socket
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from ipaddress import ip_address

import httpx
from django.conf import settings
from standardwebhooks import Webhook

from ingest.actions.forwarding.connections import Answer, Connection
from ingest.actions.runs.recording import Result
from ingest.models.runs import AttemptOutcome
from ingest.rules.failures import cause_of, retry_after
from ingest.rules.forwarding import may_reach, message
from ingest.rules.handling import Change, Event

DEADLINE = 20  # Seconds for the status and the headers, however slowly they come.
# The answers whose Retry-After holds back all of a destination's runs, and for how many seconds if they have none.
SLOW_DOWN = {429: 2, 502: 2, 503: 0, 504: 2}


class AddressRefused(Exception):
    pass


class Sender:
    """Keeps its connections for the next request. It serves one thread."""

    def __init__(self) -> None:
        self.connections = defaultdict[tuple[bytes, str], Connection](Connection)

    def forward(self, given: Event | Change, at: datetime, url: str, secrets: Sequence[str], now: datetime) -> Result:
        body, key = message(given, at), given.idempotency_key
        headers = {
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            "User-Agent": "Recibo",
            "webhook-id": key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(Webhook(secret).sign(key, now, body) for secret in secrets),
        }
        try:
            return _result(*self._post(httpx.URL(url), headers, body), now)
        except AddressRefused as refused:
            error = f"Address refused: {refused} is not public, and not in RECIBO_FORWARD_NETWORKS"
            return Result(AttemptOutcome.PERMANENT, error, cause_of(error))
        except (httpx.HTTPError, OSError) as failure:
            error = f"{type(failure).__name__}: {failure}"
            outcome = AttemptOutcome.TIMEOUT if isinstance(failure, httpx.TimeoutException) else AttemptOutcome.ERROR
            return Result(outcome, error, cause_of(error))

    def close(self) -> None:
        for connection in self.connections.values():
            connection.client.close()

    def _post(self, url: httpx.URL, headers: dict[str, str], body: str) -> Answer:
        deadline = time.monotonic() + DEADLINE
        addresses = addresses_of(url)
        while True:
            address, left = addresses.pop(0), deadline - time.monotonic()
            try:
                return self.connections[url.netloc, address].post(address, url, headers, body, left)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if not addresses:
                    raise


def addresses_of(url: httpx.URL) -> list[str]:
    """Those of the host's addresses that may be reached."""
    found = list(
        dict.fromkeys(str(one[4][0]) for one in socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM))
    )
    reachable = [one for one in found if may_reach(ip_address(one), settings.RECIBO_FORWARD_NETWORKS)]
    if not reachable:
        raise AddressRefused(found[0])
    return reachable


def _result(response: httpx.Response, answer: str, now: datetime) -> Result:
    status = response.status_code
    if response.is_success:
        return Result(AttemptOutcome.SUCCEEDED, http_status=status, answer=answer)
    wait = retry_after(response.headers.get("Retry-After", ""), now)
    return Result(
        AttemptOutcome.PERMANENT if status == httpx.codes.GONE else AttemptOutcome.ERROR,
        f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip(),
        http_status=status,
        answer=answer,
        retry_after=wait,
        hold=(wait or SLOW_DOWN[status]) if status in SLOW_DOWN else 0,
    )
