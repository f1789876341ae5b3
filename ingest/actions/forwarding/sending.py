"""One signed POST to a destination."""

import socket
import ssl
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from ipaddress import ip_address

import httpx
from django.conf import settings
from standardwebhooks import Webhook

from ingest.actions.runs.recording import Result
from ingest.models.runs import AttemptOutcome
from ingest.rules.failures import cause_of, retry_after
from ingest.rules.forwarding import may_reach, message
from ingest.rules.handling import Event

TIMEOUT = httpx.Timeout(20, connect=5)
ANSWER_BYTES = 1024


class AddressRefused(Exception):
    pass


def forward(event: Event, url: str, secrets: Sequence[str], now: datetime) -> Result:
    body = message(event)
    headers = {
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "User-Agent": "Recibo",
        "webhook-id": event.idempotency_key,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(event.idempotency_key, now, body) for secret in secrets),
    }
    try:
        response, answer = _post(httpx.URL(url), headers, body)
    except AddressRefused as refused:
        error = f"Address refused: {refused} is not public, and not in RECIBO_FORWARD_NETWORKS"
        return Result(AttemptOutcome.PERMANENT, error, cause_of(error))
    except (httpx.HTTPError, OSError) as failure:
        error = f"{type(failure).__name__}: {failure}"
        outcome = AttemptOutcome.TIMEOUT if isinstance(failure, httpx.TimeoutException) else AttemptOutcome.ERROR
        return Result(outcome, error, cause_of(error))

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
        hold=wait if status in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE) else 0,
    )


def addresses_of(url: httpx.URL) -> list[str]:
    """Those of the host's addresses that may be reached."""
    found = list(
        dict.fromkeys(str(one[4][0]) for one in socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM))
    )
    reachable = [one for one in found if may_reach(ip_address(one), settings.RECIBO_FORWARD_NETWORKS)]
    if not reachable:
        raise AddressRefused(found[0])
    return reachable


def _post(url: httpx.URL, headers: dict[str, str], body: str) -> tuple[httpx.Response, str]:
    *others, last = addresses_of(url)
    for address in others:
        try:
            return _post_at(address, url, headers, body)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return _post_at(last, url, headers, body)


def _post_at(address: str, url: httpx.URL, headers: dict[str, str], body: str) -> tuple[httpx.Response, str]:
    """It connects to the very address that was checked: a second look-up could give another."""
    with (
        httpx.Client(verify=_trusted(), timeout=TIMEOUT, trust_env=False, follow_redirects=False) as client,
        client.stream(
            "POST",
            url.copy_with(host=address),
            content=body,
            headers={**headers, "Host": url.netloc.decode()},
            extensions={"sni_hostname": url.raw_host.decode()},  # The name that the certificate must have.
        ) as response,
    ):
        try:
            start = next(response.iter_raw(ANSWER_BYTES), b"")
        except httpx.TransportError:  # The status has come, and it is what counts.
            start = b""
        return response, start.decode(errors="replace")


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()
