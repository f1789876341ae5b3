"""Wompi's checksum: the SHA-256 of the values that the body itself lists, its timestamp and the secret."""

import hashlib
import re
from typing import Any

HEADER = "X-Event-Checksum"
AMOUNTS = ("amount_in_cents", "amountInCents")
MOST_PROPERTIES = 50
_CHECKSUM = re.compile("[0-9a-f]{64}")
# Seconds or milliseconds. With no separators, any other length would let digits move to or from the amount.
_TIMESTAMP = re.compile("[1-9][0-9]{9}([0-9]{3})?")


def claimed(payload: Any, header: str = "") -> str:
    """The body's checksum, or else the header's, in lower case. Empty if it is none."""
    text = str(_at(payload, "signature.checksum") or header).strip().lower()
    return text if _CHECKSUM.fullmatch(text) else ""


def signed_text(payload: Any) -> str | None:
    """What precedes the secret, or None if the body does not say."""
    properties, timestamp = _at(payload, "signature.properties"), str(_at(payload, "timestamp"))
    if not (isinstance(properties, list) and len(properties) <= MOST_PROPERTIES and _TIMESTAMP.fullmatch(timestamp)):
        return None
    values = [_at(payload, f"data.{path}") for path in properties]
    if any(isinstance(value, dict | list) for value in values):
        return None
    return "".join(map(_spelt, values)) + timestamp


def covers_enough(payload: Any) -> bool:
    """The list is not signed, so a sender could otherwise point it at a field that holds the signed text."""
    data, properties = _at(payload, "data"), _at(payload, "signature.properties")
    if not (isinstance(data, dict) and isinstance(properties, list)):
        return False
    if not isinstance(transaction := data.get("transaction"), dict):  # A token or a batch, which moves no money.
        return any(f"{name}.id" in properties and f"{name}.status" in properties for name in data)
    amounts = [key for key in AMOUNTS if key in transaction]
    return bool(amounts) and all(f"transaction.{key}" in properties for key in ("id", "status", *amounts))


def checksum(text: str, secret: str) -> str:
    return hashlib.sha256((text + secret).encode(errors="surrogatepass")).hexdigest()


def _spelt(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
