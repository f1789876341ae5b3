from collections import Counter
from datetime import timedelta
from importlib import import_module
from random import Random
from types import SimpleNamespace

import pytest
from django.db import connection

from ingest.actions.figures import FIGURES, totals_of_changes
from ingest.actions.inbox import read_unread
from ingest.actions.totals import tallied_totals, totals_by_currency
from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Disorder
from ingest.models.changes import Change
from ingest.models.payments import BANDS, Payment, in_band
from ingest.models.tallies import ChangeTally, MoneyTally, PaymentTally, PayoutTally
from tests.clock import START
from tests.histories import deliver, make_source, pix, rebuild, receive

COMING_IN = [("settlement", "in"), ("reversal", "out"), ("return", "out")]


def assert_tallied():
    sums, tallied = Counter(), Counter()
    for one in Change.objects.exclude(movement=None):
        quarter = one.at.replace(minute=one.at.minute // 15 * 15, second=0, microsecond=0)
        key = quarter, one.source_id, one.currency, one.movement, one.direction
        comes_in = one.movement == "block" or (one.movement, one.direction) in COMING_IN
        amount = (one.amount + one.blocked) * (1 if comes_in else -1)
        sums.update({(*key, "movements"): 1, (*key, "amount"): amount, (*key, "fee"): one.fee, (*key, "net"): one.net})
    for one in MoneyTally.objects.all():
        key = one.quarter, one.source_id, one.currency, one.kind, one.direction
        tallied.update({(*key, name): getattr(one, name) for name in ("movements", "amount", "fee", "net")})
    bands = {one.pk: band for band in range(1, len(BANDS) + 1) for one in Payment.objects.filter(in_band(band))}
    for one in Payment.objects.filter(kind="payout"):
        hour = one.started_at.replace(minute=0, second=0, microsecond=0)
        sums[hour, one.source_id, one.state, bands.get(one.pk, 0), one.reason * (one.state == "failed")] += 1
    for one in PayoutTally.objects.all():
        tallied[one.hour, one.source_id, one.state, one.band, one.reason] += one.payouts
    assert sums
    assert tallied == sums
    for figure in FIGURES:
        where = FIGURES[figure].where
        tallies, changes = ChangeTally.objects.filter(where), Change.objects.filter(where)
        assert totals_of_changes(tallies, figure) == totals_of_changes(changes, figure), figure
    payments = Payment.objects.all()
    assert tallied_totals(payments.none(), PaymentTally.objects.all(), None, None) == totals_by_currency(payments)


@pytest.mark.parametrize("provider", ["minhakonta", "mono"])
def test_tallies_equal_their_rows_in_any_order_and_after_a_rebuild(db, provider):
    source, dice = make_source(provider=provider), Random(1)
    histories = Teller(provider, 1, START).past(60, 2, START - timedelta(minutes=1))
    messages = [post.message for post in Disorder(bad_signatures=0).posts(histories, dice)]
    dice.shuffle(messages)
    for message in messages:
        deliver(source, message.body, message.at)
    while read_unread(START, 25):
        pass
    assert_tallied()
    source.scale = 3
    source.save()
    rebuild(source, 40)
    assert_tallied()


def test_two_payouts_that_turn_out_to_be_one_are_counted_once(db):
    source = make_source()
    receive(source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.confirmed", transaction_id=None))
    assert Payment.objects.count() == 2
    receive(source, pix("pix.payout.processing"))
    assert Payment.objects.count() == 1
    assert_tallied()


def test_the_upgrade_tallies_what_was_stored_before_it_and_may_run_twice(db, monkeypatch):
    migration = import_module("ingest.migrations.0020_growth")
    bodies = [pix("pix.payout.confirmed", fee_amount=350), pix("pix.payout.queued", 2), pix("pix.payout.returned", 3)]
    receive(make_source(), *bodies, pix("pix.charge.paid", 4), pix("pix.refund.requested", 4))
    monkeypatch.setattr(migration, "BATCH", Change.objects.latest("id").pk - 1)
    for model in (ChangeTally, PaymentTally):
        model.objects.all().delete()
    for _ in range(2):
        migration.tally(None, SimpleNamespace(connection=connection))
    assert_tallied()
