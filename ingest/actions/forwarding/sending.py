"""One signed POST to a destination."""

import socket
import time
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from http.client import HTTPException
from ipaddress import ip_address

import httpx
from django.conf import settings
from standardwebhooks import Webhook

from ingest.actions.forwarding.posting import Answer, ConnectError, Poster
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
        self.posters: dict[tuple[str, str], Poster] = {}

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
            return _result(self._post(url, headers, body.encode()), now)
        except AddressRefused as refused:
            error = f"Address refused: {refused} is not public, and not in RECIBO_FORWARD_NETWORKS"
            return Result(AttemptOutcome.PERMANENT, error, cause_of(error))
        except (HTTPException, OSError) as failure:
            error = f"{type(failure).__name__}: {str(failure)[:200]}"
            outcome = AttemptOutcome.TIMEOUT if isinstance(failure, TimeoutError) else AttemptOutcome.ERROR
            return Result(outcome, error, cause_of(error))

    def close(self) -> None:
        for poster in self.posters.values():
            poster.close()

    def _post(self, url: str, headers: dict[str, str], body: bytes) -> Answer:
        deadline = time.monotonic() + DEADLINE
        addresses = addresses_of(_parsed(url))
        while True:
            if (key := (url, addresses.pop(0))) not in self.posters:
                self.posters[key] = Poster(_parsed(url), key[1])
            try:
                return self.posters[key].post(headers, body, deadline)
            except ConnectError:
                if not addresses:
                    raise


_parsed = lru_cache(maxsize=128)(httpx.URL)


def addresses_of(url: httpx.URL) -> list[str]:
    """Those of the host's addresses that may be reached."""
    found = list(
        dict.fromkeys(str(one[4][0]) for one in socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM))
    )
    reachable = [one for one in found if may_reach(ip_address(one), settings.RECIBO_FORWARD_NETWORKS)]
    if not reachable:
        raise AddressRefused(found[0])
    return reachable


def _result(answer: Answer, now: datetime) -> Result:
    status = answer.status
    if httpx.codes.is_success(status):
        return Result(AttemptOutcome.SUCCEEDED, http_status=status, answer=answer.text)
    wait = retry_after(answer.retry_after, now)
    return Result(
        AttemptOutcome.PERMANENT if status == httpx.codes.GONE else AttemptOutcome.ERROR,
        f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip(),
        http_status=status,
        answer=answer.text,
        retry_after=wait,
        hold=(wait or SLOW_DOWN[status]) if status in SLOW_DOWN else 0,
    )
