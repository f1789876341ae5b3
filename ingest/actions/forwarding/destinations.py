"""Adding, changing, testing and removing destinations. Workers follow with their next claim."""

import re
import uuid
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

import httpx
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.forwarding.sending import AddressRefused, Sender, addresses_of
from ingest.actions.handler_admin import retire
from ingest.actions.reprocessing.scheduling import exclusively
from ingest.actions.runs.recording import Result
from ingest.actions.runs.registry import hand_over
from ingest.actions.runs.retrying import bring_forward, recovered
from ingest.actions.waking import wake
from ingest.models.destinations import Destination
from ingest.models.runs import AttemptOutcome, Handler
from ingest.rules.forwarding import new_secret
from ingest.rules.handling import FORWARD, Event, Subject

RETRIES = 100  # About three days.
TIMEOUT = 30
OVERLAP = timedelta(hours=24)
TEST_TYPE = "recibo.test"


def add_destination(
    actor: Actor, name: str, url: str, patterns: Sequence[str], rate: float | None, subject: str = Subject.EVENTS
) -> Destination:
    """A destination named as a removed one was takes over that one's runs and idempotency keys."""
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ActionError(_("A destination's name has up to 64 letters, digits, dots, - and _, with no spaces."))
    _check(url)
    chosen: dict[str, Any] = {"subject": subject, "patterns": list(patterns), "rate": rate}
    fixed = {"ordered": True, "retries": RETRIES, "timeout": TIMEOUT}
    cleared = dict.fromkeys(["retired_at", "paused_at", "held_until", "failing_since"])
    with transaction.atomic():
        handler = Handler.objects.update_or_create(name=FORWARD + name, defaults=chosen | fixed | cleared)[0]
        try:
            destination = Destination.objects.create(handler=handler, url=url, secret=new_secret())
        except IntegrityError:
            raise ActionError(_("There is already a destination named %(name)s.") % {"name": name}) from None
        record(actor, "destination.add", destination, origin=destination.origin, **chosen)
    return destination


def change_destination(
    actor: Actor, destination: Destination, url: str, patterns: Sequence[str], rate: float | None, subject: str
) -> None:
    """Saving ends a wait set by Retry-After. If the URL is new, the retrying runs try it at once."""
    if new_url := url != destination.url:
        _check(url)
    chosen: dict[str, Any] = {"subject": subject, "patterns": list(patterns), "rate": rate}
    handlers = Handler.objects.filter(pk=destination.handler_id)
    with exclusively():
        destination.url = url
        destination.save(update_fields=["url"])
        moved = handlers.exclude(subject=subject).exists()
        handlers.update(**chosen, held_until=None)
        if moved:
            hand_over(handlers.get())
        if new_url:
            handlers.filter(gone=True).update(gone=False, paused_at=None)
            bring_forward(destination.handler.runs.all(), among=destination.handler.runs.all())
        record(actor, "destination.change", destination, origin=destination.origin, **chosen)
        wake()


@transaction.atomic
def replace_secret(actor: Actor, destination: Destination, now: datetime, seen: str | None = None) -> str:
    """Requests are signed with both the new secret and the last one for a while, so none is refused meanwhile.

    `seen` is the `secret_version` on the admin's page. A second replacement would drop the secret that is in use.
    """
    stored = Destination.objects.select_for_update().get(pk=destination.pk)
    if seen not in (None, stored.secret_version):
        raise ActionError(_("The secret was replaced after this page was opened. Reload it to replace it again."))
    stored.secret, stored.old_secret, stored.old_secret_until = new_secret(), stored.secret, now + OVERLAP
    stored.save()
    record(actor, "destination.replace_secret", stored)
    return stored.secret


def remove_destination(actor: Actor, destination: Destination, now: datetime) -> None:
    with exclusively():
        record(actor, "destination.remove", destination, runs=retire(destination.handler, now))
        destination.delete()


def send_test(actor: Actor, destination: Destination, now: datetime) -> Result:
    """The test event has no payment and no movement key, so a receiver can credit no one for it."""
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
    with closing(Sender()) as sender:
        result = sender.forward(event, now, destination.url, destination.secrets(now), now)
    if result.outcome == AttemptOutcome.SUCCEEDED:
        recovered(destination.handler_id)
    record(actor, "destination.test", destination, outcome=result.outcome.value, status=result.http_status)
    return result


def _check(text: str) -> None:
    """Tells the admin early of a bad URL. The network is protected by the same address check on every request."""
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
