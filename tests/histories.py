"""Bodies as the providers send them, and a way to store and read them in-process."""

import json
import uuid
from pathlib import Path

from django.db.models import Q, Sum
from django.utils import timezone

from ingest.actions import inbox, rebuilding
from ingest.actions.audit import Actor
from ingest.models.changes import Change
from ingest.models.deliveries import Delivery, Unread
from ingest.models.events import Event, Reading
from ingest.models.sources import Source
from ingest.providers import PROVIDERS

CASES = json.loads((Path(__file__).parent / "cases/payments.json").read_text())
MONEY = ("amount", "fee", "returned", "net")
COMPARED = (
    *("kind", "direction", "state", "conflict", "dispute", "flags", "external_id", "end_to_end_id"),
    *("counterparty", "reason", "currency", "blocked", *MONEY),
)


def make_source(name="pix", provider="minhakonta", **fields):
    fields.setdefault("time_zone", PROVIDERS[provider].time_zone)
    return Source.objects.create(name=name, provider=provider, **fields)


def e2e(number=1):
    return f"E04838403202611031200{number:011}"


def pix(type, number=1, **fields):
    """An event of PIX `number`, of R$ 100. A field given as None is left out."""
    body = {"event_type": type, "end_to_end_id": e2e(number), "amount": 1_000_000}
    if type.startswith(("pix.payout.", "pix.charge.")) and type != "pix.payout.returned":
        body |= {"transaction_id": f"PIX{number}", "external_id": f"order-{number}"}
    return {key: value for key, value in (body | fields).items() if value is not None}


def mono(type, id="trn_1", minute=0, amount=240_000, currency="COP", **data):
    """An event of COP 2,400."""
    time = f"2026-11-03T15:{minute:02}:00Z"
    money = {} if amount is None else {"amount": {"amount": amount, "currency": currency}}
    return {"event": {"type": type, "data": {"id": id, "updated_at": time, **money, **data}}, "timestamp": time}


def deliver(source, body, at=None, event_id=None, headers=None):
    """Store a verified delivery, and leave it unread."""
    return deliver_all(source, [body], at, event_id, headers)[0]


def deliver_all(source, bodies, at=None, event_id=None, headers=None):
    def delivery(body):
        raw, now = body if isinstance(body, bytes) else json.dumps(body).encode(), at or timezone.now()
        signed = source.rules.sign(raw, "secret", int(now.timestamp()), event_id or str(uuid.uuid4())) | (headers or {})
        lowered = {name.lower(): value for name, value in signed.items()}
        return Delivery(source=source, received_at=now, headers=lowered, body=raw, verdict="verified")

    deliveries = Delivery.objects.bulk_create(map(delivery, bodies))
    Unread.objects.bulk_create(Unread(delivery=one, source=source) for one in deliveries)
    return deliveries


def receive(source, *bodies, at=None, event_id=None, headers=None, batch=inbox.BATCH):
    """Store and read these bodies. Returns the event of each."""
    deliveries = deliver_all(source, bodies, at, event_id, headers)
    while inbox.read_unread(at or timezone.now(), batch):
        pass
    readings = Reading.objects.filter(delivery__in=deliveries).select_related("event")
    events = {reading.delivery_id: reading.event for reading in readings}
    return [events[delivery.id] for delivery in deliveries]


def rebuild(source, batch=inbox.BATCH):
    started = rebuilding.start(Actor.cli(), source)
    while rebuilding.step(started, timezone.now(), batch):
        pass


def journal_of(payment):
    """The columns of the statement in which its changes add up to something."""
    changes = Change.objects.filter(Q(payment=payment) | Q(payment__merged_into=payment))
    sums = changes.values_list("movement").annotate(*map(Sum, ["amount", "fee", "blocked"])).order_by("movement")
    return [row for row in sums if any(row[1:])]


def picture(source):
    """All about a source's payments that must not depend on how its events arrived."""
    return sorted(
        str(
            (
                [getattr(payment, name) for name in COMPARED],
                sorted(str(event.facts) for event in Event.objects.trace(payment)),
                sorted(payment.terms.values_list("term", flat=True)),
                payment.net is None or journal_of(payment),
            )
        )
        for payment in source.payments.all()
    )
