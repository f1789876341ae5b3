"""Setting, testing and removing a source's access to its provider's API."""

import json
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.forwarding.sending import AddressRefused
from ingest.actions.lookups import stepping, transport
from ingest.actions.lookups.client import Client
from ingest.actions.lookups.wording import describe
from ingest.models.lookups import UNFINISHED, ApiAccess, Lookup, Sweep, SweptPage
from ingest.models.sources import Source
from ingest.rules.providers.api import CLIENT, KEY, Api, Credentials, Period
from ingest.rules.troubles import Failure, Held, Trouble

LONGEST = 20_000  # Characters in a credential or a certificate.
TEST_ROWS = 10


def api_of(source: Source) -> Api:
    if not source.rules.api:
        raise ActionError(_("%(provider)s has no API that Recibo can ask.") % {"provider": source.rules.label})
    return source.rules.api


def access_of(source: Source) -> ApiAccess:
    api_of(source)
    if not (access := ApiAccess.objects.filter(source=source).first()):
        raise ActionError(
            _("%(source)s has no API credentials. An admin can enter them on its page.") % {"source": source}
        )
    return access


def from_line(source: Source, line: str) -> dict[str, str]:
    """Credentials written on one line: `id:secret`, or a key."""
    forms = api_of(source).credentials
    if CLIENT in forms and (":" in line or KEY not in forms):
        return dict(zip(CLIENT, line.partition(":")[::2], strict=True))
    return {"key": line}


def set_access(actor: Actor, source: Source, url: str, given: Credentials, now: datetime) -> ApiAccess:
    """The address and the credentials are set together, so that stored credentials never go to a new address."""
    url, credentials = _checked_url(url), _checked_credentials(api_of(source), given)
    cleared = ["token", "token_until", "resting_until", "answered_at", "trouble", "trouble_number", "failing_since"]
    fresh = {"url": url, "secrets": json.dumps(credentials), "set_at": now, "failures": 0, **dict.fromkeys(cleared)}
    with transaction.atomic():
        _stop_sweeps(source, now)  # Half of a list from one account and half from another would check nothing.
        access = ApiAccess.objects.update_or_create(source=source, defaults=fresh)[0]
        record(actor, "source.set_api", source, url=url)
    return access


@transaction.atomic
def remove_access(actor: Actor, source: Source, now: datetime) -> None:
    _stop_sweeps(source, now)
    Lookup.objects.filter(UNFINISHED, source=source).update(finished_at=now, trouble=Trouble.STOPPED)
    if ApiAccess.objects.filter(source=source).delete()[0]:
        record(actor, "source.remove_api", source)


def try_access(actor: Actor, source: Source, now: datetime) -> None:
    """Reads a few rows of each list, and stores none. Raises ActionError, with the cause, if it cannot."""
    access, zone = access_of(source), ZoneInfo(source.time_zone)
    client, yesterday = Client(access, now, is_bulk=False), source.day_of(now) - timedelta(days=1)
    record(actor, "source.test_api", source)
    try:
        for query in client.api.during(Period(yesterday, yesterday, zone)):
            client.page(query, 0, TEST_ROWS)
    except Held as held:
        raise ActionError(describe(source, held.trouble, until=held.until)) from None
    except Failure as failure:
        stepping.note_failure(access, failure, client.now)
        raise ActionError(describe(source, failure.trouble, failure.number)) from None
    stepping.note_answer(access, client.now)


def _stop_sweeps(source: Source, now: datetime) -> None:
    Sweep.objects.filter(UNFINISHED, source=source).update(finished_at=now, trouble=Trouble.STOPPED)
    SweptPage.objects.filter(sweep__source=source).delete()


def _checked_credentials(api: Api, given: Credentials) -> dict[str, str]:
    credentials = {name: value.strip() for name, value in given.items() if value.strip()}
    if credentials.keys() - api.optional not in [set(form) for form in api.credentials]:
        if credentials.keys() - {*KEY, *CLIENT, *api.optional}:
            raise ActionError(_("This provider takes no token URL and no certificate."))
        if CLIENT not in api.credentials:
            raise ActionError(_("Give the API key."))
        if KEY in api.credentials:
            raise ActionError(_("Give either an API key, or a client id with its secret (in a file, as id:secret)."))
        raise ActionError(_("Give both the client id and its secret (in a file, as id:secret)."))
    for name, value in credentials.items():
        if len(value) > LONGEST:
            raise ActionError(_("A credential can have at most %(limit)d characters.") % {"limit": LONGEST})
        if name == "token_url":
            _checked_url(value)
        elif name == "certificate":
            _check_certificate(value)
        elif not re.fullmatch("[ -~]+", value):
            raise ActionError(_("The credentials hold an accent or an invisible character. Copy them again."))
    return credentials


def _check_certificate(text: str) -> None:
    try:
        transport.presenting(text)
    except (OSError, ValueError):
        raise ActionError(_("The certificate must be PEM, followed by its key with no password.")) from None


def _checked_url(text: str) -> str:
    """Tells the admin early of a bad URL. The network is protected by the same address check on every request."""
    text = text.strip().rstrip("/")
    try:
        url = httpx.URL(text)
        has_host = url.host and "%" not in url.host and 0 < (80 if url.port is None else url.port) < 65536
        if url.scheme not in ("http", "https") or not has_host or url.userinfo or {"?", "#"} & set(text):
            raise httpx.InvalidURL(text)
        transport.allowed_addresses(url)
    except (httpx.InvalidURL, ValueError):
        raise ActionError(_("Write a whole URL with no password or query, such as https://api.example.com.")) from None
    except OSError:
        raise ActionError(_("The host %(host)s cannot be found.") % {"host": url.host}) from None
    except AddressRefused as refused:
        raise ActionError(
            _("%(address)s is not a public address. To call it, add its network to RECIBO_FORWARD_NETWORKS.")
            % {"address": refused}
        ) from None
    except Failure:
        raise ActionError(_("Use https://, or the credentials would cross the internet unencrypted.")) from None
    return text
