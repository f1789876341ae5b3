"""Keeps secrets, and signatures that would pass, out of what is shown of a delivery.

Every signature is cut short, since one that fails today may pass once a secret is fixed.
"""

import re
from collections.abc import Collection, Iterable

from ingest.rules.signatures import Headers

HIDDEN = "[secret]"
DIGESTED = "digest-of-token:"  # Starts what is stored in place of a token.
SHOWN = 8  # Characters of a signature: enough to tell two apart.
SHORTEST_SECRET = 6  # Hiding a shorter text wherever it stands would give it away.
_SIGNATURE_NAME = re.compile("sign|hmac|digest")
CREDENTIAL_NAME = re.compile("secret|token|passw|api-?key")
_SESSION_NAME = re.compile("authorization|cookie")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LONG_HEX = re.compile(rf"([0-9a-fA-F]{{{SHOWN}}})[0-9a-fA-F]{{56,}}")
_INVISIBLE = re.compile("[\\x00-\\x08\\x0b-\\x1f\\x7f-\\x9f\\u202a-\\u202e\\u2066-\\u2069]")  # Some reorder the text.
_PART = re.compile(r"(\s*\w{1,8}=)?(.*)", re.DOTALL)


def spellings(secrets: Iterable[str], prefixes: Collection[str]) -> list[str]:
    """The part of each secret that any spelling of it holds, longest first."""
    cores = {secret.strip() for secret in secrets}
    cores |= {core.removeprefix(prefix) for core in cores for prefix in prefixes}
    return sorted((core for core in cores if len(core) >= SHORTEST_SECRET), key=len, reverse=True)


def shown_headers(headers: Headers, secrets: Collection[str] = ()) -> list[tuple[str, str]]:
    return sorted((shown_text(name, secrets), _shown_value(name, value, secrets)) for name, value in headers.items())


def shown_text(text: str, secrets: Collection[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN).replace(secret.lower(), HIDDEN)  # Header names are lowered.
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], _LONG_HEX.sub(r"\1…", text))


def without_secrets(body: bytes, secrets: Collection[str]) -> bytes:
    for secret in secrets:
        body = body.replace(secret.encode(), HIDDEN.encode())
    return body


def without_credentials(headers: Headers, tokens: Collection[str], secrets: Collection[str]) -> dict[str, str]:
    """Headers from another system's log, as they may be stored. `tokens` names those that the provider has for one."""
    named = {name.lower().removeprefix("?") for name in tokens}
    kept = {}
    for given, value in headers.items():
        name = given.strip().lower()
        is_credential = name in named or name[:1] in "?:" or CREDENTIAL_NAME.search(name) or _SESSION_NAME.search(name)
        # A proxy's log may repeat the URL, with a token that has been replaced since.
        holds_one = any(secret in value for secret in secrets) or any(f"{one}=" in value for one in named)
        if not (is_credential or holds_one):
            kept[_UNSTORABLE.sub("\ufffd", name)] = _UNSTORABLE.sub("\ufffd", value)
    return kept


def _shown_value(name: str, value: str, secrets: Collection[str]) -> str:
    if CREDENTIAL_NAME.search(name) or value.startswith(DIGESTED):
        return HIDDEN
    value = shown_text(value, secrets)
    return ",".join(map(_cut, value.split(","))) if _SIGNATURE_NAME.search(name) else value


def _cut(part: str) -> str:
    label, value = _PART.findall(part)[0]
    is_timestamp = label.strip() == "t=" and len(value) <= 32
    return part if is_timestamp or len(value) <= SHOWN else f"{label}{value[:SHOWN]}…"
