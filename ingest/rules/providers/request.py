"""A request as it is stored, and as a provider sees it. A token is in neither: only its keyed digest is."""

import hmac
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from ingest.rules.redaction import CREDENTIAL_NAME, DIGESTED, HIDDEN, SHORTEST_SECRET
from ingest.rules.signatures import Headers, Signature, Verdict

SUBJECT = ":subject"  # No header's name can start with ":" or "?".


@dataclass(slots=True)
class Request:
    headers: Headers  # A query parameter is under "?" and its name.
    body: bytes
    options: Mapping[str, str] = field(default_factory=dict)  # The source's.
    token_key: str = field(default="", repr=False)
    signature: Signature | Verdict | None = None  # Kept by the default scheme, which needs it several times.

    @property
    def subject(self) -> str:
        """Of the client certificate that a trusted front reported. Empty if there was none."""
        return self.headers.get(SUBJECT, "")

    def carries(self, name: str, *values: str) -> bool:
        """Whether the token of this name was one of these values."""
        kept = self.headers.get(name.lower(), "").encode(errors="replace")
        return any(hmac.compare_digest(kept, _digest(self.token_key, one.encode()).encode()) for one in values if one)


def headers_of(raw: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """By name in lower case, with repeated ones joined."""
    headers: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name = raw_name.decode("latin-1").lower().replace("\0", "\ufffd")
        value = raw_value.decode("latin-1").replace("\0", "\ufffd")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def parameters_of(query: str) -> dict[str, str]:
    """A "+" stays one, since a token is often pasted into a URL as it is."""
    pairs = (pair.partition("=") for pair in query.split("&"))
    return {
        f"?{unquote(name).lower()}": unquote(value, "latin-1").replace("\0", "\ufffd")
        for name, _, value in reversed(list(pairs))
    }


def without_tokens(headers: Headers, tokens: Collection[str], proofs: Collection[str], key: str) -> dict[str, str]:
    """With a digest for each token, and for whatever else is named like one. `proofs` stay as they are."""
    hidden = {
        name: value
        for name, value in headers.items()
        if name in tokens or (CREDENTIAL_NAME.search(name) and name not in proofs)
    }
    # A proxy may repeat the URL, or a header, in a header of its own.
    echoes = [rf"(?<=[?&]{re.escape(name[1:])}=)[^&\s]+" for name in tokens if name.startswith("?")]
    kept = {}
    for name, value in headers.items():
        if name in hidden:
            value = _digest(key, value.strip().encode("latin-1", "replace"))
        elif name not in proofs:
            for echo in echoes:
                value = re.sub(echo, HIDDEN, value, flags=re.IGNORECASE)
            for token in (hidden[one] for one in tokens if len(hidden.get(one, "")) >= SHORTEST_SECRET):
                value = value.replace(token, HIDDEN)
        kept[name] = value
    return kept


def _digest(key: str, token: bytes) -> str:
    return DIGESTED + hmac.digest(key.encode(), token, "sha256").hex()[:32]
