from datetime import UTC, datetime, timedelta

import pytest

from ingest.actions.audit import Actor
from ingest.actions.coverage import days_of
from ingest.actions.errors import ActionError
from ingest.actions.lookups import access, sweeping, sweeps
from ingest.models.lookups import ApiAccess, Sweep, SweptPage
from ingest.providers import Budget
from ingest.rules.providers.call import Misbehaviour
from tests.asking import DAY, NOW, checked, finish, look_up, payout, receive, sweep
from tests.clock import Clock
from tests.histories import deliver, e2e, make_source, pix, rebuild

NEXT = DAY + timedelta(days=1)


@pytest.fixture
def source(db, monkeypatch):
    source = make_source()
    monkeypatch.setattr(type(source.rules.api), "page_size", 12)
    return source


def row(number, **fields):
    """As the API lists it."""
    ids = {"transaction_id": f"PIX{number}", "end_to_end_id": e2e(number), "external_id": f"order-{number}"}
    usual = {"type": "pix", "direction": "outbound", "status": "settled", "created_at": "2026-11-03T15:00:00Z"}
    return ids | usual | {"amount": 1_000_000} | fields


def test_a_day_is_the_sources_own_and_no_other_days_payments_are_taken(connect, source):
    times = ["2026-11-03T02:59:59Z", "2026-11-03T03:00:00Z", "2026-11-04T02:59:59Z", "2026-11-04T03:00:00Z"]
    connect(source, [payout(number, at=at) for number, at in enumerate(times)])
    sweep(source)
    assert sorted(source.payments.values_list("external_id", flat=True)) == ["order-1", "order-2"]
    assert [(day.listed, day.missed) for day in days_of(source, DAY, NEXT)] == [(2, 2), (0, 0)]
    assert checked(source, DAY - timedelta(days=1), NEXT) == [DAY]
    source.time_zone = "Asia/Tokyo"
    assert checked(source) == []


def test_a_day_that_was_not_over_is_filled_in_but_not_checked(connect, source):
    connect(source, [payout(1), payout(2, at="2026-11-04T12:00:00Z")])
    assert sweep(source, DAY, NEXT, now=datetime(2026, 11, 5, 2, 59, tzinfo=UTC)).missed == 2
    assert checked(source, DAY, NEXT) == [DAY]


@pytest.mark.parametrize(("first", "last", "cause"), [(1, 0, "after the last"), (0, 8, "not begun"), (-400, 0, "366")])
def test_a_period_that_cannot_be_swept_is_refused(connect, source, first, last, cause):
    connect(source)
    with pytest.raises(ActionError, match=cause):
        sweep(source, DAY + timedelta(first), DAY + timedelta(last))


def test_a_row_skipped_when_another_vanishes_is_found_by_the_next_reading(connect, source):
    api = connect(source, map(payout, range(20)))
    started = sweeps.start(Actor.cli(), source, DAY, DAY, NOW)
    sweeping.step(started, NOW)
    del api.book["PIX0 outbound"]
    assert finish(started, sweeping.step).listed == 19
    assert (source.payments.count(), checked(source)) == (20, [DAY])
    assert not SweptPage.objects.exists()


def test_todays_traffic_does_not_keep_yesterday_from_being_checked(connect, source):
    api, now = connect(source, map(payout, range(20))), datetime(2026, 11, 4, 15, tzinfo=UTC)
    started = sweeps.start(Actor.cli(), source, DAY, DAY, now)
    while sweeping.step(started, max(now, started.due_at)):
        api.record([payout(100 + api.calls, at="2026-11-04T14:00:00Z")])
    assert (started.trouble, source.payments.count(), checked(source)) == (None, 20, [DAY])


def test_a_failure_keeps_what_was_found_and_the_days_that_were_done(connect, source, monkeypatch):
    monkeypatch.setattr(sweeping, "DAYS_AT_ONCE", 1)
    api = connect(source, [payout(1), payout(2, at="2026-11-04T12:00:00Z")])
    api.misbehave(Misbehaviour.FAILING, after=7)
    done = sweep(source, DAY, NEXT)
    assert (done.trouble, done.trouble_number, done.next_day) == ("failing", 502, NEXT)
    assert (source.payments.count(), checked(source, DAY, NEXT)) == (2, [DAY])


@pytest.mark.parametrize("how", ["failing", "limited", "repeated_page", "empty_page"])
def test_a_passing_fault_is_outlasted(connect, source, how):
    connect(source, map(payout, range(20))).misbehave(Misbehaviour(how), after=1, times=1)
    assert (sweep(source).trouble, source.payments.count(), checked(source)) == (None, 20, [DAY])


def test_retry_after_holds_back_every_call_of_the_source(connect, source):
    api = connect(source)
    api.retry_after = 3600
    api.misbehave(Misbehaviour.LIMITED_WITH_RETRY_AFTER, times=1)
    assert sweep(source).trouble == "limited"
    assert look_up(source, external_id="a", now=NOW + timedelta(minutes=50)).trouble == "limited"
    assert api.calls == 1
    assert look_up(source, external_id="a", now=NOW + timedelta(minutes=61)).answer == "unknown"


def test_a_sweep_keeps_to_the_budget_and_leaves_some_of_it_for_people(connect, source, monkeypatch):
    monkeypatch.setattr(type(source.rules.api), "budget", Budget(5, 3600))
    api = connect(source, map(payout, range(20)))
    started = sweeps.start(Actor.cli(), source, DAY, DAY, NOW)
    while sweeping.step(started, started.due_at):
        pass
    assert (api.calls, started.trouble, started.finished_at) == (4, "budget", None)
    assert [look_up(source, external_id="a").trouble for _ in range(2)] == [None, "budget"]
    assert not sweeping.step(started, NOW + timedelta(minutes=59)) and api.calls == 5
    assert finish(started, sweeping.step).trouble is None and checked(source) == [DAY]


def test_a_step_that_was_overtaken_or_stopped_writes_nothing(connect, source, monkeypatch):
    api = connect(source, [payout(1)])
    started, serve = sweeps.start(Actor.cli(), source, DAY, DAY, NOW), sweeping.rows.open_rows

    def meanwhile(*arguments):
        assert not sweeping.step(Sweep.objects.get(), NOW)  # Another process finds it taken.
        access.set_access(Actor.cli(), source, api.url, api.module.CREDENTIALS, NOW)
        return serve(*arguments)

    monkeypatch.setattr(sweeping.rows, "open_rows", meanwhile)
    assert not sweeping.step(started, NOW)
    assert (started.trouble, api.calls, source.payments.count()) == ("stopped", 1, 0)
    assert ApiAccess.objects.get().trouble is None


def test_a_webhook_that_is_only_unread_was_not_missed(connect, source):
    connect(source, [payout(1)])
    deliver(source, payout(1))
    assert (sweep(source).missed, source.deliveries.count()) == (0, 1)


def test_only_a_settled_payment_that_the_provider_does_not_know_needs_attention(connect, db):
    clock = Clock(NOW)
    connect(clock.source, [payout(1), payout(2, at="2026-10-01T15:00:00Z")])  # The second is under another day there.
    receive(clock.source, payout(1), payout(2), payout(3), payout(4, "failed"))
    assert sweep(clock.source).absent == 1
    assert clock.check() == ["absent"]
    assert clock.source.payments.get(items__kind="absent").external_id == "order-3"
    assert [day.absent for day in days_of(clock.source, DAY, NEXT)] == [1, 0]


@pytest.mark.parametrize(
    ("type", "listed"),
    [
        ("pix.payout.confirmed", {"status": "pending"}),
        ("pix.charge.paid", {"direction": "inbound", "status": "failed"}),
    ],
)
def test_a_row_that_tells_of_no_money_does_not_bear_out_a_settlement(connect, source, type, listed):
    connect(source).book = {1: row(1, **listed)}
    receive(source, pix(type, 1, created_at="2026-11-03T15:00:00Z"))
    assert sweep(source).absent == 1


def test_both_sides_of_a_transfer_are_found_once(connect, source):
    sides = [
        {"event_type": f"tef.transfer.{side}", "transaction_id": "TEF1", "amount": 5, "created_at": f"{DAY}T15:00:00Z"}
        for side in ("sent", "received")
    ]
    connect(source, sides)
    receive(source, sides[0])
    assert sweep(source).missed == 1
    receive(source, sides[1])
    assert sorted(source.changes.values_list("payment__direction", "origin")) == [("in", "lookup"), ("out", "webhook")]


def test_a_row_that_cannot_be_read_makes_no_payment_and_needs_attention(connect, db):
    clock = Clock(NOW)
    odd = [row(1, type="boleto"), row(2, status="frozen"), row(3, amount="a lot"), row(4, end_to_end_id="D123")]
    odd.append(row(5, end_to_end_id="D124", original_end_to_end_id=e2e(99), direction="inbound"))
    connect(clock.source).book = dict(enumerate(odd))
    assert [sweep(clock.source).unclear for _ in range(2)] == [5, 5]
    rebuild(clock.source)
    problems = sorted(clock.source.events.values_list("external_id", "problem"))
    assert [problem for _id, problem in problems] == ["type", "status", "amount", *["original_payment"] * 2]
    assert not clock.source.payments.exists() and set(clock.check()) == {"problem"}


@pytest.mark.parametrize("webhook_first", [True, False])
@pytest.mark.parametrize("named", [{"return_e2e_id": "D123"}, {}])
def test_a_listed_return_counts_once(connect, source, webhook_first, named):
    back = row(9, end_to_end_id="D123", original_end_to_end_id=e2e(0), direction="inbound", amount=300_000)
    connect(source).book = dict(enumerate([back, *map(row, range(20, 0, -1)), row(0)]))  # Pages before its payment.
    webhooks = [payout(0), pix("pix.return.received", 0, amount=300_000, **named)]
    receive(source, *webhooks if webhook_first else [])
    assert sweep(source).unclear == 0
    receive(source, *webhooks)
    assert source.payments.get(end_to_end_id=e2e(0)).returned == 30


def test_a_sources_overrides_do_not_apply_to_rows(connect, db):
    source = make_source(scale=2, field_paths={"amount": ["valor"]})
    connect(source, [payout(1)])
    sweep(source)
    rebuild(source)
    assert source.payments.get().amount == 100
