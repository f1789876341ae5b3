"""The key that encrypts stored secrets: noticing a wrong one, changing it, and going on after it is lost."""

import time
from collections.abc import Callable
from datetime import datetime

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models import TextField, Value
from django.db.models.functions import Cast
from django.utils.crypto import salted_hmac

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.models.destinations import Destination
from ingest.models.encryption import EncryptedTextField, decrypt, encrypt
from ingest.models.installation import Installation
from ingest.models.lookups import ApiAccess
from ingest.models.runs import Handler
from ingest.models.sources import Secret
from ingest.rules.forwarding import new_secret

SHORTEST = 50  # What Django's `check --deploy` asks for.
LOST_URL = "https://lost-with-the-key.invalid/"
OTHER_CONNECTIONS = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend'
  AND pid <> pg_backend_pid() AND (state IS DISTINCT FROM 'idle' OR state_change > %s)
"""
WATCH = 25 * settings.RECIBO_TIME_SCALE  # Seconds in which even an idle web server asks the database something.


def fingerprint(key: str) -> str:
    return salted_hmac("recibo.key", "fingerprint", key, algorithm="sha256").hexdigest()


def fits(key: str) -> bool:
    """Whether this is the database's key. A new database adopts the first key that it is given."""
    installation, _ = Installation.objects.get_or_create(defaults={"key_fingerprint": fingerprint(key)})
    return installation.key_fingerprint == fingerprint(key)


def require_right_key() -> None:
    if not fits(settings.SECRET_KEY):
        raise ActionError(
            "This database's secrets were encrypted with another key. Put that key back, in RECIBO_SECRET_KEY or in "
            "the data folder's secret-key file. If it is lost for good, see `recibo key reset --help`."
        )


@transaction.atomic
def rotate(actor: Actor, new_key: str) -> None:
    if len(new_key) < SHORTEST:
        raise ActionError(f"A key needs at least {SHORTEST} characters. `openssl rand -base64 48` makes one.")
    require_right_key()
    _require_alone()
    _reencrypt(settings.SECRET_KEY, new_key)
    record(actor, "key.rotate")


@transaction.atomic
def reset(actor: Actor, reason: str, now: datetime) -> None:
    if fits(settings.SECRET_KEY):
        raise ActionError("The key is not lost: this one fits the database. To change it, use `recibo key rotate`.")
    _require_alone()
    adopt(None, now)
    record(actor, "key.reset", reason=reason)


def adopt(old_key: str | None, now: datetime) -> None:
    """Move the secrets from `old_key` to this installation's key. With None, give up those that are stored."""
    if old_key is not None:
        _reencrypt(old_key, settings.SECRET_KEY)
        return
    Authenticator.objects.all().delete()
    ApiAccess.objects.all().delete()
    Secret.objects.filter(retired_at=None).update(retired_at=now)
    Handler.objects.filter(destination__isnull=False, paused_at=None).update(paused_at=now)
    _rewrite(lambda _: encrypt(new_secret()), settings.SECRET_KEY)
    Destination.objects.update(url=LOST_URL)


def _reencrypt(old_key: str, new_key: str) -> None:
    _rewrite(lambda token: encrypt(decrypt(token, old_key), new_key), new_key)


def _rewrite(change: Callable[[str], str], new_key: str) -> None:
    """Replace every encrypted value, going around the fields, which know only the installation's present key."""
    for model in apps.get_models():
        rows = model._base_manager
        for name in (field.name for field in model._meta.fields if isinstance(field, EncryptedTextField)):
            for pk, token in rows.values_list("pk", Cast(name, TextField())):
                if token is not None:
                    rows.filter(pk=pk).update(**{name: Value(change(token), TextField())})
    for authenticator in Authenticator.objects.all():
        authenticator.data |= {
            name: change(authenticator.data[name]) for name in authenticator.data.keys() & {"secret", "seed"}
        }
        authenticator.save(update_fields=["data"])
    Installation.objects.update(key_fingerprint=fingerprint(new_key))


def _require_alone() -> None:
    """A process that kept running would go on encrypting with the old key."""
    with connection.cursor() as cursor:
        since = "-infinity"
        if connection.pooled:  # type: ignore[attr-defined]
            # A pooler keeps idle connections open with no client, so only those that get used count.
            (since,) = cursor.execute("SELECT clock_timestamp()").fetchone()
            time.sleep(WATCH)
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(OTHER_CONNECTIONS, [since])
        if others := cursor.fetchone()[0]:
            raise ActionError(
                f"Recibo is still running: its database has other connections ({others}). "
                "Stop every web server and worker first. The providers retry meanwhile."
            )
