"""A request as a provider would send it, for the simulator and the kit."""

from hashlib import sha256
from urllib.parse import quote, urlencode

from ingest.rules.providers.base import Provider
from ingest.rules.signatures import Headers, Verdict
from ingest.rules.verification import Verifier, prove


def signed(provider: Provider, body: bytes, secret: str, timestamp: int, event_id: str) -> tuple[bytes, dict[str, str]]:
    """The body and the headers, among which "?name" is a query parameter."""
    body = provider.seal(body, secret, timestamp)
    return body, dict(provider.sign(body, secret, timestamp, event_id))


def apart(sent: Headers) -> tuple[dict[str, str], str]:
    """The real headers, and the query."""
    query = urlencode({name[1:]: value for name, value in sent.items() if name.startswith("?")}, quote_via=quote)
    return {name: value for name, value in sent.items() if not name.startswith("?")}, query


def other_secret(provider: Provider, secret: str) -> str:
    """One that differs, and is valid hexadecimal and base64."""
    return provider.secret_prefix + sha256(secret.encode()).hexdigest()[:48]


def as_kept(provider: Provider, sent: Headers) -> dict[str, str]:
    """As the endpoint would store them."""
    headers, query = apart(sent)
    return Verifier(0, provider, {}, 0).keep({name.lower(): value for name, value in headers.items()}, query)


def verdict_on(provider: Provider, body: bytes, sent: Headers, secret: str, now: float) -> Verdict:
    """Of a source with this secret and the default settings. Whatever the provider raises is raised."""
    verifier = Verifier(0, provider, {1: secret}, 300)
    proof = prove(provider, verifier.request(as_kept(provider, sent), body), verifier.secrets)
    return verifier.judge(proof, None, now)
