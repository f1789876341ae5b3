"""Compares the subject of a client certificate, as RFC 4514 writes it, with the one that a source names."""

import re

from ingest.providers import N_

# A part ends at a comma that no backslash escapes, so a value cannot pass for a second part.
_PART = re.compile(r"(?:\\.|[^,\\])+", re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:([0-9a-fA-F]{2})|(.))", re.DOTALL)
_NAME = re.compile(r"[a-z][a-z0-9]*|[0-9]+(\.[0-9]+)+")


def matches(reported: str, named: str) -> bool:
    """Whether the certificate has every part that the source names, in any order."""
    if not (reported and (wanted := _parts(named))):
        return False
    parts = _parts(reported)
    # A second CN is what a proxy leaves when it adds its header to the sender's, and does not replace it.
    return [name for name, _ in parts].count("cn") == 1 and set(wanted) <= set(parts)


def check(named: str) -> None:
    """An authority may sign for many holders in one country or company. Only the CN tells which it is."""
    parts = _parts(named)
    if not all(_NAME.fullmatch(name) and value for name, value in parts) or "cn" not in dict(parts):
        raise ValueError(N_("Write the subject with commas and with its CN, such as CN=pix.bank.example,O=Bank."))


def _parts(subject: str) -> list[tuple[str, str]]:
    pairs = (part.partition("=") for part in _PART.findall(subject.strip().removeprefix("subject=")))
    return [(name.strip().lower(), _unescaped(value.strip())) for name, _, value in pairs]


def _unescaped(value: str) -> str:
    """OpenSSL writes each byte of an accented letter as a backslash and two hex digits."""
    plain = _ESCAPE.sub(lambda found: found[2] or bytes.fromhex(found[1].decode()), value.encode())
    return plain.decode(errors="backslashreplace")
