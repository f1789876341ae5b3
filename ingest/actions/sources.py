"""Adding sources, rotating their secrets and changing their settings. The endpoint follows within 2 seconds."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from ipaddress import ip_network
from secrets import token_hex
from typing import NamedTuple
from zoneinfo import available_timezones

from django.db import connection, transaction
from django.utils.translation import gettext as _

from ingest.actions import rebuilding
from ingest.actions.audit import Actor, differences, record
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Unread
from ingest.models.sources import Secret, Source, TokenKey
from ingest.providers import PROVIDERS

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
LONGEST_SECRET = 1024
MOST_SECRETS = 10  # Active ones. Every forgery costs an HMAC for each.
MOST_NETWORKS = 200
TOLERANCES = range(10, 86_401)
IN_USE_FOR = timedelta(hours=1)  # After a secret last matched.
MOST_UNREAD = 1000


class SecretUse(NamedTuple):
    secret: Secret
    last_matched_at: datetime | None
    in_use: bool


def named(name: str) -> Source:
    if NAME.fullmatch(name) and (source := Source.objects.filter(name=name).first()):
        return source
    names = ", ".join(Source.objects.order_by("name").values_list("name", flat=True))
    if not names:
        raise ActionError(_("There are no sources yet."))
    raise ActionError(
        _("There is no source named %(name)r. The sources are: %(names)s.") % {"name": name, "names": names}
    )


@transaction.atomic
def add_source(actor: Actor, name: str, provider: str, secret: str | None, time_zone: str = "") -> Source:
    """The secret may come later, since a provider can hand it out only once it has the source's URL."""
    if not NAME.fullmatch(name):
        raise ActionError(
            _("A source's name is part of its URL: use up to 64 letters without accents, digits, - and _.")
        )
    if provider not in PROVIDERS:
        raise ActionError(_("The provider must be one of: %(names)s.") % {"names": ", ".join(PROVIDERS)})
    zone = _time_zone(time_zone) if time_zone else PROVIDERS[provider].time_zone
    # A lock and not a constraint, since an older database may hold names that differ only in case.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"source name {name.lower()}"])
    if other := Source.objects.filter(name__iexact=name).first():
        raise ActionError(_("There is already a source named %(name)s.") % {"name": other.name})
    source = Source.objects.create(name=name, provider=provider, time_zone=zone)
    if source.rules.tokens:
        TokenKey.objects.create(source=source, value=token_hex(32))
    record(actor, "source.add", source, provider=provider, time_zone=zone)
    if secret is not None:
        add_secret(actor, source, secret)
    return source


@transaction.atomic
def add_secret(actor: Actor, source: Source, value: str) -> Secret:
    """The value is kept exactly as given. Adding one that is already active changes nothing."""
    if not value.strip():
        raise ActionError(_("The secret is empty."))
    if len(value) > LONGEST_SECRET:
        raise ActionError(_("A secret can have at most %(limit)d characters.") % {"limit": LONGEST_SECRET})
    if re.search("[\0\ud800-\udfff]", value):
        raise ActionError(_("The secret holds characters that are not text."))
    try:
        source.rules.check_secret(value)
    except ValueError as error:
        raise ActionError(_(str(error))) from None
    active = _locked(source).active_secrets()
    if same := [pk for pk, other in active.items() if other == value]:
        return source.secrets.get(pk=same[0])
    if len(active) >= MOST_SECRETS:
        raise ActionError(_("A source can have %(limit)d active secrets. Retire one first.") % {"limit": MOST_SECRETS})
    secret = source.secrets.create(value=value)
    record(actor, "secret.add", source, secret_id=secret.pk)
    return secret


def secrets_of(source: Source, now: datetime) -> list[SecretUse]:
    """Active ones first. A worker records a match when it reads the delivery, so the unread ones are added here."""
    unread = Unread.objects.filter(source=source).order_by("-pk")[:MOST_UNREAD]
    latest = dict(reversed(list(unread.values_list("delivery__secret_id", "delivery__received_at"))))
    uses = []
    for secret in source.secrets.defer("value").order_by("-retired_at", "-id"):
        at = max(filter(None, [secret.last_matched_at, latest.get(secret.pk)]), default=None)
        uses.append(SecretUse(secret, at, bool(at and not secret.retired_at and now - at < IN_USE_FOR)))
    return uses


def doubts(source: Source, value: str) -> list[str]:
    """What looks wrong about a secret. It is only a warning, since a provider may sign with any text."""
    found = []
    if value != value.strip():
        found.append(_("The secret starts or ends with whitespace, which was kept. Check that this is meant."))
    if not value.strip().startswith(prefix := source.rules.secret_prefix):
        found.append(
            _("%(provider)s's secrets start with %(prefix)s, which is part of the key, and this one does not.")
            % {"provider": source.rules.label, "prefix": prefix}
        )
    return found


@transaction.atomic
def retire_secret(actor: Actor, secret: Secret, now: datetime) -> None:
    active = _locked(secret.source).active_secrets()
    if secret.pk not in active:
        return
    if len(active) == 1:
        raise ActionError(_("This is the source's only active secret. Add the new one before you retire it."))
    Secret.objects.filter(pk=secret.pk).update(retired_at=now)
    record(actor, "secret.retire", secret.source, secret_id=secret.pk)


@transaction.atomic
def configure(
    actor: Actor,
    source: Source,
    time_zone: str,
    tolerance: int,
    allowed_networks: Sequence[str],
    silent_minutes: int | None = None,
) -> None:
    if tolerance not in TOLERANCES:
        limits = {"least": TOLERANCES[0], "most": TOLERANCES[-1]}
        raise ActionError(_("The tolerance must be from %(least)d to %(most)d seconds.") % limits)
    if len(allowed_networks) > MOST_NETWORKS:
        raise ActionError(_("The allow-list can have at most %(limit)d entries.") % {"limit": MOST_NETWORKS})
    wanted = {
        "time_zone": _time_zone(time_zone),
        "tolerance": tolerance,
        "allowed_networks": list(dict.fromkeys(_network(text) for text in allowed_networks)),
        "silent_minutes": silent_minutes,
    }
    if changes := differences(_locked(source), wanted):
        Source.objects.filter(pk=source.pk).update(**wanted)
        record(actor, "source.configure", source, "", **changes)
    if "time_zone" in changes:  # It moves the journal's changes to their new local days.
        rebuilding.start(actor, source)
    source.refresh_from_db()


@transaction.atomic
def confirm_unit(actor: Actor, source: Source, now: datetime) -> None:
    """Someone has compared an amount as it was read with the provider's own record."""
    Source.objects.filter(pk=source.pk).update(unit_confirmed_at=now)
    record(actor, "source.confirm_unit", source, scale=source.dialect.scale)


def _locked(source: Source) -> Source:
    return Source.objects.select_for_update(no_key=True).get(pk=source.pk)


def _time_zone(name: str) -> str:
    if name not in available_timezones():
        raise ActionError(_("%(name)r is not a time zone. Write one such as America/Sao_Paulo.") % {"name": name})
    return name


def _network(text: str) -> str:
    try:
        return str(ip_network(text.partition("%")[0], strict=False))
    except ValueError:
        raise ActionError(
            _("%(text)r is not an address or a network, such as 203.0.113.0/24.") % {"text": text}
        ) from None
