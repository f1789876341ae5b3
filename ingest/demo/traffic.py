"""Fills the demo once, and then keeps a trickle going."""

import asyncio
import secrets
import time
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.sources import add_secret, add_source
from ingest.demo import announcing, ledger, past
from ingest.demo.provider_api import DemoApi
from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Disorder
from ingest.demo.simulator.sender import Sender
from ingest.models.deliveries import Unread
from ingest.models.runs import Handler
from ingest.models.sources import Source
from ingest.providers import PROVIDERS
from ingest.rules.content import digest

QUIETER = [name for name, provider in PROVIDERS.items() if not provider.isolated and name not in past.HISTORIES]
SOURCES = {f"demo-{name}": name for name in (*past.HISTORIES, *QUIETER)}
WEIGHTS = [8, 4, *(1 for _ in QUIETER)]  # In the trickle.
PAST = timedelta(days=past.DAYS)
# Seconds between two payments of the trickle. It slows down, or its hours would dwarf the past in every chart.
FIRST_GAP, LAST_GAP = 4, 60
LONGEST = timedelta(minutes=15)  # A longer history starts so far back that it looks overdue until its last event.


def run(url: str, folder: Path) -> None:
    while not Handler.objects.exists():  # An event gets runs only of the handlers that are registered by then.
        time.sleep(0.2)
    sources = [_source(name, provider, timezone.now()) for name, provider in SOURCES.items()]
    for source in sources:
        fill(source)
    _close_books(sources[0], folder)
    for source in sources[:2]:
        announcing.fill(source, timezone.now())
    dice = Random()
    with DemoApi(sources[0]) as api:
        api.connect(sources[0].created_at + PAST, timezone.now())
        for gap in count(FIRST_GAP):
            _trickle(dice.choices(sources, WEIGHTS)[0], url, dice)
            api.catch_up()
            time.sleep(min(gap, LAST_GAP) * dice.uniform(0.5, 1.5))


def fill(source: Source) -> None:
    """The plan is the same at every start, so a later start sends only what an interrupted one left out."""
    sender = Sender(source)
    # Mono's second registration sent for a night before its secret was added here. That night can be recovered.
    late_secret = f"whsec_{digest(sender.secret)}" if source.provider == "mono" else ""
    stored_until = source.deliveries.aggregate(at=Max("received_at"))["at"]
    planned = past.plan(source.provider, source.created_at + PAST, late_secret)
    asyncio.run(past.replay(sender, [one for one in planned if not stored_until or one.at > stored_until]))
    if late_secret and source.secrets.count() == 1:
        add_secret(Actor.system(), source, late_secret)


def _close_books(source: Source, folder: Path) -> None:
    while Unread.objects.exists():
        time.sleep(0.2)
    until = (source.created_at + PAST).astimezone(ZoneInfo(source.time_zone)).date() - timedelta(days=1)
    data = ledger.sample(source, until)
    (folder / ledger.NAME).write_bytes(data)
    month = (until + timedelta(days=1)).replace(day=1)
    for _ in range(3):
        month = (month - timedelta(days=1)).replace(day=1)
        (folder / f"razao-{month:%Y-%m}.csv").write_bytes(ledger.of_month(source, month))
    ledger.reconcile_once(source, data, until, timezone.now())
    print(f"The demo is filled. A sample ledger to upload: {folder / ledger.NAME}", flush=True)


@transaction.atomic
def _source(name: str, provider: str, now: datetime) -> Source:
    if not Source.objects.filter(name=name).exists():
        source = add_source(Actor.system(), name, provider, PROVIDERS[provider].secret_prefix + secrets.token_hex(24))
        Source.objects.filter(pk=source.pk).update(created_at=now - PAST)
        source.secrets.update(created_at=now - PAST)
    return Source.objects.get(name=name)


def _trickle(source: Source, url: str, dice: Random) -> None:
    sender, now = Sender(source), timezone.now()
    connection.close()
    history = Teller(source.provider, dice.getrandbits(64), now).draw(now, troubled=False, longest=LONGEST)
    sender.send_all(url, Disorder(bad_signatures=0).posts([history], dice), rate=1)
