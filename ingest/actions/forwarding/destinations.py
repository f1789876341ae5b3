"""Adding, changing, testing and removing destinations. Workers follow with their next claim."""

import re
import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta

import httpx
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.forwarding.sending import AddressRefused, addresses_of, forward
from ingest.actions.handler_admin import retire
from ingest.actions.reprocessing.scheduling import exclusively
from ingest.actions.runs.recording import Result
from ingest.actions.waking import wake
from ingest.models.destinations import Destination
from ingest.models.runs import Handler
from ingest.rules.forwarding import new_secret
from ingest.rules.handling import FORWARD, Event

RETRIES = 40  # About a day.
TIMEOUT = 30
OVERLAP = timedelta(hours=24)
TEST_TYPE = "recibo.test"


def add_destination(actor: Actor, name: str, url: str, patterns: Sequence[str], rate: float | None) -> Destination:
    """Under the name of one that was removed, it takes over that one's runs and idempotency keys."""
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ActionError(_("A destination's name has up to 64 letters, digits, dots, - and _, with no spaces."))
    _check(url)
    fields = {"patterns": list(patterns), "rate": rate, "retries": RETRIES, "timeout": TIMEOUT}
    cleared = dict.fromkeys(["retired_at", "paused_at", "held_until"])
    with transaction.atomic():
        handler = Handler.objects.update_or_create(name=FORWARD + name, defaults=fields | cleared)[0]
        try:
            destination = Destination.objects.create(handler=handler, url=url, secret=new_secret())
        except IntegrityError:
            raise ActionError(_("There is already a destination named %(name)s.") % {"name": name}) from None
        record(actor, "destination.add", destination, origin=destination.origin, patterns=patterns, rate=rate)
    return destination


def change_destination(
    actor: Actor, destination: Destination, url: str, patterns: Sequence[str], rate: float | None
) -> None:
    """It also ends a wait that the destination asked for."""
    if url != destination.url:
        _check(url)
    with transaction.atomic():
        destination.url = url
        destination.save(update_fields=["url"])
        Handler.objects.filter(pk=destination.handler_id).update(patterns=list(patterns), rate=rate, held_until=None)
        record(actor, "destination.change", destination, origin=destination.origin, patterns=patterns, rate=rate)
        wake()


@transaction.atomic
def replace_secret(actor: Actor, destination: Destination, now: datetime) -> str:
    """Requests are signed with both the new secret and the last one for a while, so none is refused meanwhile."""
    stored = Destination.objects.select_for_update().get(pk=destination.pk)
    stored.secret, stored.old_secret, stored.old_secret_until = new_secret(), stored.secret, now + OVERLAP
    stored.save()
    record(actor, "destination.replace_secret", stored)
    return stored.secret


def remove_destination(actor: Actor, destination: Destination, now: datetime) -> None:
    with exclusively():
        record(actor, "destination.remove", destination, runs=retire(destination.handler, now))
        destination.delete()


def send_test(actor: Actor, destination: Destination, now: datetime) -> Result:
    """It has no payment and no movement key, so it can credit no one."""
    event = Event(
        id=0,
        type=TEST_TYPE,
        source="",
        external_id=None,
        data={},
        payment=None,
        superseded=False,
        idempotency_key=str(uuid.uuid4()),
        movement_key=None,
        attempt=1,
    )
    result = forward(event, destination.url, destination.secrets(now), now)
    record(actor, "destination.test", destination, outcome=result.outcome.value, status=result.http_status)
    return result


def _check(text: str) -> None:
    """An early word for the admin. What protects the network is the same check on every request."""
    try:
        url = httpx.URL(text)
        if (
            url.scheme not in ("http", "https")
            or not url.host
            or "%" in url.host  # httpx escapes what no host can hold.
            or not 0 < (80 if url.port is None else url.port) < 65536
        ):
            raise httpx.InvalidURL(text)
        addresses_of(url)
    except (httpx.InvalidURL, ValueError):
        raise ActionError(_("Write a whole URL, such as https://erp.example.com/recibo.")) from None
    except OSError:
        raise ActionError(_("The host %(host)s cannot be found.") % {"host": url.host}) from None
    except AddressRefused as refused:
        raise ActionError(
            _("%(address)s is not a public address. To forward to it, add its network to RECIBO_FORWARD_NETWORKS.")
            % {"address": refused}
        ) from None
