"""Keyed digests of documents. A CPF has too few values for a plain hash to hide it."""

import hmac
import secrets

from ingest.models.erasures import Erasure, Stage


def digest(key: str, text: str) -> str:
    return hmac.digest(key.encode(), text.encode(), "sha256").hex()


def has_its_key(erasure: Erasure) -> bool:
    """False after `recibo key reset`."""
    return digest(erasure.key, "") == erasure.key_check


def keyed(documents: list[str]) -> dict[str, object]:
    """The columns by which a new erasure is known again."""
    latest = Erasure.objects.only("key", "key_check").order_by("id").last()
    key = latest.key if latest and has_its_key(latest) else secrets.token_hex(32)
    return {"key": key, "key_check": digest(key, ""), "digests": [digest(key, one) for one in documents]}


def erasures_of(documents: list[str]) -> list[Erasure]:
    """Oldest first, without those that were cancelled."""
    keys = Erasure.objects.order_by("key_check").distinct("key_check").values_list("key", flat=True)
    wanted = [digest(key, one) for key in keys for one in documents]
    return list(Erasure.objects.filter(digests__overlap=wanted).exclude(stage=Stage.CANCELLED).order_by("id"))
