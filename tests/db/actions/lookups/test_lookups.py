from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from ingest.actions.audit import Actor
from ingest.actions.lookups import asking, automatic, stepping, sweeping, transport
from ingest.models.expectations import Expectation
from ingest.models.lookups import ApiAccess, Lookup, Sweep
from ingest.rules.providers.call import Misbehaviour
from tests.asking import DAY, NOW, checked, look_up, payout, receive
from tests.clock import Clock


@pytest.fixture
def clock(db):
    return Clock(NOW)


def work(clock, **later):
    """What a worker does by itself at a later time. Returns the kinds that then need attention."""
    clock.now += timedelta(**later)
    automatic.ask_what_is_due(clock.now)
    for model, step in ((Lookup, asking.step), (Sweep, sweeping.step)):
        while job := stepping.due(model, clock.now + timedelta(seconds=20)).first():
            step(job, max(clock.now, job.due_at))
    return clock.check()


def test_a_look_up_ends_a_payout_and_stores_nothing_that_is_known(connect, clock):
    api = connect(clock.source, [payout(1, "processing")])
    payment = receive(clock.source, payout(1, "held"))[0].payment
    assert (look_up(clock.source, payment).answer, clock.source.deliveries.count()) == ("known", 1)
    api.record([payout(1, "failed")])  # The provider answers 404 for its transaction id.
    assert [look_up(clock.source, payment).answer for _ in range(2)] == ["news", "known"]
    assert (clock.source.payments.get().state, clock.source.deliveries.count()) == ("failed", 2)


def test_another_attempt_under_its_external_id_does_not_vouch_for_a_payment(connect, clock):
    connect(clock.source, [payout(2, external_id="order-1")])
    payment = receive(clock.source, payout(1))[0].payment
    assert look_up(clock.source, payment).answer == "unknown"
    assert clock.check() == ["absent", "paid_twice"]


@pytest.mark.parametrize("id", ["a/../../statement", "NF 123/2026?x=1#y", "ação%2F"])
def test_an_id_stays_text_in_the_address(connect, clock, id):
    api = connect(clock.source)
    asked, serve = [], api.module.serve
    api.module = type("Module", (), {"serve": lambda call, rows: asked.append(call) or serve(call, rows)})
    assert look_up(clock.source, external_id=id).answer == "unknown"
    assert [(call.method, call.path, call.query) for call in asked] == [
        ("GET", f"/api/external/transactions/ref/{id}", {})
    ]


@pytest.mark.parametrize("how", [Misbehaviour.HANG, Misbehaviour.DRIP])
def test_a_hanging_provider_costs_one_wait_and_holds_up_no_other_source(connect, clock, monkeypatch, how):
    monkeypatch.setattr(transport, "DEADLINE", 0.3)
    api = connect(clock.source)
    api.misbehave(how)
    waiting = [asking.ask(Actor.cli(), clock.source, NOW, external_id=name) for name in "abc"]
    receive(clock.source, payout(1, "processing"))
    automatic.ask_what_is_due(NOW)
    other = clock.add_source("other")
    connect(other)
    theirs = asking.ask(Actor.cli(), other, NOW, external_id="a")
    asking.step(waiting[0], NOW)
    assert list(stepping.due(Lookup, NOW + timedelta(seconds=30))) == [theirs]
    assert [Lookup.objects.get(pk=one.pk).trouble for one in waiting] == ["timeout"] * 3


@pytest.mark.slow
def test_a_stuck_payout_is_asked_about_with_growing_pauses_until_it_ends(connect, clock):
    api = connect(clock.source, [payout(1, "processing")])
    receive(clock.source, payout(1, "processing"), payout(2, "processing", at=NOW.isoformat()), payout(2))
    receive(clock.source, payout(3, "processing", at="2024-01-01T00:00:00Z"), at=datetime(2024, 1, 1, tzinfo=UTC))
    calls = []
    for minutes in (0, 4, 1, 9, 1, 19, 1):
        work(clock, minutes=minutes)
        calls.append(api.calls)
    assert calls == [1, 1, 2, 2, 3, 3, 4]
    api.record([payout(1)])
    work(clock, minutes=40)
    work(clock, hours=2)
    assert (clock.source.payments.get(external_id="order-1").state, api.calls) == ("settled", 5)


def test_an_overdue_expectation_alerts_only_if_the_look_up_does_not_meet_it(connect, clock):
    connect(clock.source, [payout(1)])
    terms = {"direction": "out", "amount": Decimal(100), "due_at": NOW, "created_at": NOW}
    _found, lost = (Expectation.objects.create(source=clock.source, external_id=f"order-{n}", **terms) for n in (1, 2))
    assert clock.check() == []
    assert len(work(clock, seconds=1)) == 1
    assert list(Expectation.objects.overdue(clock.now)) == [lost]


@pytest.mark.slow
def test_each_night_sweeps_the_last_days_and_makes_up_for_nights_that_failed(connect, db):
    clock = Clock(datetime(2026, 11, 2, 15, tzinfo=UTC))
    api = connect(clock.source, [payout(1), payout(2, at="2026-11-02T12:00:00Z")])
    work(clock, days=1, hours=14)  # 02:00 in São Paulo.
    assert api.calls == 0
    work(clock, hours=1)
    work(clock, hours=5)
    assert (Sweep.objects.count(), checked(clock.source, DAY - timedelta(days=5), DAY)) == (1, [DAY])
    assert clock.source.payments.get().external_id == "order-1"  # The other is from before the source was added.

    api.misbehave(Misbehaviour.HTML)
    assert [work(clock, days=1), work(clock, minutes=10), work(clock, minutes=30)] == [[], [], ["api"]]
    api.misbehave(None)
    assert work(clock, days=5) == []
    assert len(checked(clock.source, DAY, DAY + timedelta(days=9))) == 7


def test_refused_credentials_need_attention_at_once_and_are_not_kept_in_the_error(connect, clock):
    api = connect(clock.source)
    api.misbehave(Misbehaviour.UNAUTHORIZED)
    look_up(clock.source, external_id="a")
    assert (clock.check(), api.calls) == (["api"], 1)
    assert ApiAccess.objects.values_list("trouble", "trouble_number").get() == ("unauthorized", 401)
    api.misbehave(None)
    look_up(clock.source, external_id="a")
    assert clock.check() == []
