"""The demo's expectations, one overdue and one differing, and a little history imported from before it began."""

from datetime import datetime, timedelta
from decimal import Decimal

from django.db import transaction

from ingest.actions import evidence, expectations
from ingest.actions.audit import Actor
from ingest.demo.simulator.histories import Teller
from ingest.models.audit import Via
from ingest.models.sources import Source
from ingest.rules import content
from ingest.rules.facts import Direction, Kind, State
from ingest.rules.origins import Origin

ANNOUNCED = 25
IMPORTED = 8
IMPORTED_AGO = timedelta(days=200)
DUE_AFTER = timedelta(minutes=10)


@transaction.atomic
def fill(source: Source, now: datetime) -> None:
    if source.expectations.exists():
        return

    def announce(external_id: str, direction: str, amount: Decimal, at: datetime, due: timedelta = DUE_AFTER) -> None:
        expectations.announce(
            Actor("erp", Via.API),
            source,
            at,
            external_id=external_id,
            direction=direction,
            amount=amount,
            due_at=at + due,
        )

    payouts = source.payments.filter(kind=Kind.PAYOUT, flags=[]).exclude(external_id=None).exclude(amount=None)
    ended = payouts.filter(state__in=[State.SETTLED, State.FAILED]).order_by("-started_at")[:ANNOUNCED]
    latest = list({payment.external_id: payment for payment in ended}.values())
    mistyped = next((payment for payment in latest[3:] if payment.state == State.SETTLED), None)
    for payment in reversed(latest):
        assert payment.external_id and payment.amount
        announce(payment.external_id, Direction.OUT, payment.amount + 9 * (payment == mistyped), payment.started_at)
    usual = latest[0].amount or Decimal(100)
    announce(f"saque-7702{source.pk:02}", Direction.OUT, usual, now - timedelta(minutes=50))
    announce(f"pedido-7703{source.pk:02}", Direction.IN, 2 * usual, now - timedelta(minutes=5), timedelta(days=2))

    teller = Teller(source.provider, "imported", now)
    histories = [teller.draw(now - IMPORTED_AGO - timedelta(days=day), troubled=False) for day in range(IMPORTED)]
    pieces = [evidence.Evidence(content.dump(one.body).encode(), one.at) for history in histories for one in history]
    evidence.take_in(source, Origin.IMPORT, pieces, now, quiet=True)
