"""A source with rows in every table that can hold one, made through the product's own actions where it can be."""

import io
from datetime import date, timedelta
from decimal import Decimal
from uuid import uuid4

from django.utils import timezone

from ingest.actions import (
    attention,
    audit,
    closing,
    disputes,
    expectations,
    exports,
    fees,
    notes,
    outcomes,
    people,
    rebuilding,
    recovery,
    sources,
)
from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.reconciliation import explanations, manual_matches, uploads
from ingest.actions.runs.recording import Result
from ingest.actions.tokens import add_token
from ingest.models.attention import Item, LastCheck
from ingest.models.deliveries import Quarantine, SetAside, Unread
from ingest.models.erasures import Retention
from ingest.models.events import FurtherReading
from ingest.models.expectations import UnannouncedPayout
from ingest.models.lookups import Absence, ApiAccess, CheckedDay, Lookup, Sweep
from ingest.models.marks import PaidManyTimes
from ingest.models.payments import LongPayment
from ingest.models.runs import AttemptOutcome, Run
from ingest.models.sources import TokenKey
from ingest.rules.facts import State
from ingest.rules.fees import Terms
from ingest.rules.outcomes import Recorded
from ingest.scope import limited_to
from tests import runs
from tests.db.dashboard.arrivals import arrive
from tests.harness import wire
from tests.histories import deliver, pix, receive
from tests.ledgers import paid, reconcile, returned

NOVEMBER = (date(2026, 11, 1), date(2026, 11, 30))


def fill(name):
    """Every source gets the same ids, documents and days. What is its own holds its name."""
    source = sources.add_source(Actor.cli(), name, "minhakonta", wire.SECRET)
    user = people.add_user(Actor.cli(), f"{name}-admin", "admin", None, scope=[source.pk])
    people.add_user(Actor.cli(), f"{name}-second", "finance", None, scope=[source.pk])
    actor, now = Actor(user.username, "browser", user), timezone.now()
    with limited_to(user.scope):  # Or the inbox would also read what waits for another source.
        payments = _receive(source, now)
    runs.work(Result(AttemptOutcome.ERROR, f"RuntimeError: {name} is down", traceback=name))
    with limited_to(user.scope):
        add_token(actor, f"{name}-erp", "finance")
        _support(actor, payments, name, now)
        _finance(actor, source, payments, now)
        _operate(actor, source, now)
        _ask(source, payments["order-2"], now)
        _export(user, now)
        Retention.objects.create(source=source, started_at=now, erased=1)
        _expect(actor, source, payments, now)
    LastCheck.objects.all().delete()
    attention.check(now)
    triage.take(actor, Item.objects.filter(source=source, kind="dispute"), name)
    deliver(source, paid(9))
    return source


def _receive(source, now):
    person = {"counterparty_name": f"Maria {source}", "recipient_document": "52998224725"}
    bodies = [
        *(paid(1, **person), paid(2, **person), pix("pix.infraction.created", 1), returned(2)),
        *(pix("pix.payout.failed", 3, reason=source.name), pix("pix.payout.held", 4), pix("pix.charge.paid", 5)),
        *(paid(6, external_id=f"{source}-6"), {"event_type": f"pix.{source}", "status": source.name}, b"unreadable"),
    ]
    events = receive(source, *bodies, bodies[0])
    arrive(source, secret="a wrong secret")
    Quarantine.objects.create(source=source, allowance="well_formed", deliveries=1, used=900)
    set_aside, first = deliver(source, paid(8)), events[0]
    Unread.objects.filter(delivery=set_aside).delete()
    SetAside.objects.create(source=source, delivery=set_aside, obstacle="raised")
    FurtherReading.objects.create(delivery_id=first.delivery_id, position=1, event=first, duplicate="plain")
    TokenKey.objects.create(source=source, value=source.name)
    long = {"essence": uuid4(), "event_ids": [], "change_keys": [], "likenesses": [], "returned": 0, "blocked": 0}
    LongPayment.objects.create(payment=events[6].payment, **long)
    PaidManyTimes.objects.create(source=source, kind="payout", external_id=source.name, author="ana", marked_at=now)
    now_paid = pix("pix.payout.confirmed", 7, completed_at=f"{now:%Y-%m-%dT%H:%M:%SZ}")
    receive(source, now_paid)
    return {event.payment.external_id: event.payment for event in events if event.payment}


def _support(actor, payments, name, now):
    notes.add(actor, payments["order-1"], name)
    disputes.assign(actor, payments["order-1"], actor.user, 0)
    disputes.attach(actor, payments["order-1"], f"{name}.pdf", io.BytesIO(b"%PDF-"))
    for payment in (payments["order-3"], payments["order-4"]):  # The first contradicts the provider.
        settled = Recorded(State.SETTLED, Decimal(100), Decimal(0), Decimal(0), now, outcomes.last_event_id(payment))
        outcomes.record(actor, payment, settled, name, now)
    audit.record(actor, "note.add", payment, f"Maria of {name}, CPF 529.982.247-25")  # Its typed reason is kept apart.


def _finance(actor, source, payments, now):
    fees.add_fee(actor, source, "payout", NOVEMBER[0], Terms(Decimal(1), Decimal(0), None, None))
    ledger = f"external_id,amount\norder-1,99.00\n{source}-absent,5.00\n{source}-six,100.00\n"
    lines = reconcile(ledger, source, period=NOVEMBER, save=True).lines
    explanations.explain(actor, lines.get(external_id=f"{source}-absent"), source.name, now)
    manual_matches.link(actor, lines.get(external_id=f"{source}-six"), payments[f"{source}-6"].pk, now)
    uploads.upload(actor, f"{source}.csv", ledger.encode(), [source], now)
    closing.close(
        actor, closing.review(source, NOVEMBER[1], now + timedelta(days=40)), source.name, now + timedelta(days=40)
    )


def _operate(actor, source, now):
    runs.start(runs.preview(Run.objects.filter(pk=Run.objects.earliest("id").pk)))
    runs.preview()
    recovery.start(actor, source, now)
    rebuilding.start(actor, source)


def _expect(actor, source, payments, now):
    for external_id in (f"{source}-awaited", "order-2"):
        terms = {"external_id": external_id, "direction": "out", "amount": Decimal(100)}
        expectations.announce(actor, source, now, **terms, due_at=now - timedelta(hours=1))
    UnannouncedPayout.objects.create(source=source, payment=payments["order-1"], noticed_at=now)


def _ask(source, payment, now):
    """What look-ups and sweeps leave behind. Nothing is called."""
    ApiAccess.objects.create(source=source, url=f"http://127.0.0.1/{source}", secrets="{}", set_at=now)
    job = {"source": source, "created_at": now, "due_at": now, "requested_by": source.name}
    Lookup.objects.create(**job, payment=payment, external_id=payment.external_id)
    first, last = NOVEMBER
    sweep = Sweep.objects.create(**job, first_day=first, last_day=last, next_day=first, time_zone=source.time_zone)
    sweep.swept_pages.create(query=0, reading=0, digest=uuid4(), rows=[], payment_ids=[])
    CheckedDay.objects.create(source=source, time_zone=source.time_zone, day=first, checked_at=now, missed=1)
    Absence.objects.create(payment=payment, found_at=now)


def _export(user, now):
    asked = {"path": "/payments/export/", "query": "", "language": "en", "time_zone": "UTC"}
    exports.make(exports.request(user, f"{user}.csv", now, **asked), now)
