"""Secrets at rest: Fernet, under a key derived from RECIBO_SECRET_KEY."""

import base64
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

if TYPE_CHECKING:
    TextField = models.TextField[Any, Any]
else:
    TextField = models.TextField


class WrongKey(ImproperlyConfigured):
    def __init__(self) -> None:
        super().__init__(
            "The stored secrets were encrypted under another key. Set RECIBO_SECRET_KEY to this database's key."
        )


def encrypt(text: str, key: str | None = None) -> str:
    return _cipher(key or settings.SECRET_KEY).encrypt(text.encode()).decode()


def decrypt(token: str, key: str | None = None) -> str:
    try:
        return _cipher(key or settings.SECRET_KEY).decrypt(token).decode()
    except InvalidToken:
        raise WrongKey from None


class EncryptedTextField(TextField):
    """Plain text in Python and a token in PostgreSQL. Equal texts have different tokens, so it cannot be filtered."""

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return None if value is None else decrypt(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else encrypt(value)

    def get_lookup(self, lookup_name: str) -> Any:
        return super().get_lookup(lookup_name) if lookup_name == "isnull" else None


@lru_cache(maxsize=4)
def _cipher(key: str) -> Fernet:
    derived = HKDF(SHA256(), length=32, salt=None, info=b"recibo stored secrets").derive(key.encode())
    return Fernet(base64.urlsafe_b64encode(derived))
