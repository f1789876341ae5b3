"""Woovi's two signatures: RSA under a key that serves all its customers, and HMAC-SHA1 under a webhook's own."""

import base64
import hmac
import re
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from ingest.providers import N_

# As Woovi publishes it at /api/v1/webhook/public-keys.
PUBLIC_KEY = """\
-----BEGIN PUBLIC KEY-----
MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQC/+NtIkjzevvqD+I3MMv3bLXDt
pvxBjY4BsRrSdca3rtAwMcRYYvxSnd7jagVLpctMiOxQO8ieUCKLSWHpsMAjO/zZ
WMKbqoG8MNpi/u3fp6zz0mcHCOSqYsPUUG19buW8bis5ZZ2IZgBObWSpTvJ0cnj6
HKBAA82Jln+lGwS1MwIDAQAB
-----END PUBLIC KEY-----
"""
_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----([^-]+)-----END PUBLIC KEY-----")


def mac(secret: str, body: bytes) -> str:
    return base64.b64encode(hmac.digest(secret.encode(), body, "sha1")).decode()


def has_mac(signature: str, secret: str, body: bytes) -> bool:
    return hmac.compare_digest(mac(secret, body).encode(), signature.encode())


def is_from_woovi(signature: str, body: bytes, further_keys: str) -> bool:
    for key in _keys(PUBLIC_KEY + further_keys):
        try:
            key.verify(base64.b64decode(signature, validate=True), body, PKCS1v15(), SHA256())
        except (InvalidSignature, ValueError):
            continue
        return True
    return False


def check_keys(text: str) -> None:
    try:
        are_keys = _keys(text) and not _PEM.sub("", text).strip()
    except (ValueError, UnsupportedAlgorithm):
        are_keys = False
    if not are_keys:
        raise ValueError(N_("Paste RSA public keys, each from BEGIN PUBLIC KEY to END PUBLIC KEY with its dashes."))


@lru_cache(maxsize=64)
def _keys(text: str) -> list[RSAPublicKey]:
    """A key copied from Woovi's JSON has its line breaks written as \\n."""
    keys = []
    for encoded in _PEM.findall(text.replace("\\n", "\n")):
        if not isinstance(key := load_der_public_key(base64.b64decode(encoded)), RSAPublicKey):
            raise ValueError("not an RSA key")
        keys.append(key)
    return keys
