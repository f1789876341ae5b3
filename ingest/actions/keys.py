"""The installation's key: noticing a wrong one."""

from django.conf import settings
from django.utils.crypto import salted_hmac

from ingest.actions.refusal import Refusal
from ingest.models.installation import Installation


def fingerprint(key: str) -> str:
    return salted_hmac("recibo.key", "fingerprint", key, algorithm="sha256").hexdigest()


def require_right_key() -> None:
    """The first key that a database meets is its key."""
    ours = fingerprint(settings.SECRET_KEY)
    installation, _ = Installation.objects.get_or_create(defaults={"key_fingerprint": ours})
    if installation.key_fingerprint != ours:
        raise Refusal(
            "This database's secrets were encrypted with another key. Put that key back, in RECIBO_SECRET_KEY or in "
            "the data folder's secret-key file. If it is lost for good, see `recibo key reset --help`."
        )
