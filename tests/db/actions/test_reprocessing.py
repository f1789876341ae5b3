from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from ingest.actions import handler_admin
from ingest.actions.errors import ActionError
from ingest.actions.reprocessing import control, scheduling, selecting
from ingest.actions.runs.recording import STOPPED, record
from ingest.models.audit import AuditEntry
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing, SelectedRun
from ingest.models.runs import Run
from tests.histories import make_source, mono, pix, receive
from tests.jobs import advance_reprocessings as advance
from tests.runs import FAILURE, OPERATOR, SUCCESS, claim_due, fail_payouts, make_handler, preview, rerun, start, work


@pytest.fixture
def handler(db):
    return make_handler()


@pytest.fixture
def source(handler):
    return make_source()


def statuses():
    return Counter(Run.objects.values_list("status", flat=True))


def snapshot():
    return list(Run.objects.order_by("id").values())


def test_money_counts_each_movement_once_by_currency_and_direction(source):
    make_handler("notify")
    back = {"return_e2e_id": "D1", "refunded_amount": 300_000}
    receive(
        source,
        pix("pix.payout.processing"),
        pix("pix.payout.confirmed"),
        pix("pix.payout.returned", **back),
        pix("pix.return.received", **back),
        pix("pix.charge.paid", 2, amount=125),
        pix("pix.payout.failed", 3),
    )
    reversal = mono("bank_transfer_change_final_state", minute=5, state="declined")
    dollars = mono("account_credited", "tx_1", currency="USD")
    receive(make_source("mono", "mono"), mono("bank_transfer_approved"), reversal, dollars)
    work(FAILURE)

    shown = preview().preview

    assert [(currency, way, float(total)) for currency, way, total in shown["money"]] == [
        ("BRL", "in", 30.0125),
        ("BRL", "out", 100),
        ("COP", "in", 2400),
        ("COP", "out", 2400),
        ("USD", "in", 2400),
    ]
    assert shown["handlers"] == [("credit", 9), ("notify", 9)]
    assert shown["superseded"] == 6  # For each handler: processing, confirmed and approved.


def test_a_result_that_confirms_a_refund_counts_the_refunds_amount(source):
    *_, agreed = receive(
        source,
        pix("pix.charge.paid"),
        pix("pix.refund.completed", status="completed", amount=400_000),
        pix("pix.infraction.resolved", status="CLOSED", analysis_result="AGREED"),
    )
    work(FAILURE)
    assert preview(event=agreed.pk).preview["money"] == [["BRL", "out", "40.0000"]]


def test_an_unknown_amount_is_counted_apart_and_not_as_zero(source):
    receive(source, pix("pix.payout.confirmed", amount=None))
    work(FAILURE)
    shown = preview().preview
    assert (shown["money"], shown["unpriced"]) == ([], 1)


def test_the_selection_is_frozen_at_the_preview(source):
    before = fail_payouts(source, 3)
    frozen = preview()
    fail_payouts(source, 2, first=3)
    assert sorted(rerun(start(frozen))) == sorted(before)
    assert (frozen.stage, frozen.succeeded, statuses()) == ("finished", 3, {"succeeded": 3, "failed": 2})


def test_a_preview_runs_nothing(source):
    fail_payouts(source, 3)
    assert rerun(preview()) == []


def test_succeeded_runs_are_left_out_unless_their_status_is_named(source):
    fail_payouts(source, 2)
    succeeded = fail_payouts(source, 3, first=2, result=SUCCESS)
    receive(source, pix("pix.payout.confirmed", 9))
    everything = preview()
    assert (everything.total, everything.preview["left_out"]) == (2, {"succeeded": 3, "unfinished": 1})
    work(FAILURE)
    named = preview(status="succeeded")
    assert named.preview["succeeded"] == 3
    assert sorted(rerun(start(named))) == sorted(succeeded)


@pytest.mark.parametrize("result", [SUCCESS, FAILURE])
@pytest.mark.parametrize("status", ["failed", "succeeded"])
def test_an_older_selection_skips_a_run_that_was_rerun_since(source, status, result):
    first, second = fail_payouts(source, 2, result=FAILURE if status == "failed" else SUCCESS)
    older = start(preview(status=status))
    control.pause(OPERATOR, older)
    assert rerun(start(preview(status=status, pk=first)), result) == [first]
    control.resume(OPERATOR, older, timezone.now(), None)
    assert rerun(older) == [second]
    assert (older.stage, older.succeeded, older.skipped) == ("finished", 1, 1)


def test_an_older_selection_skips_a_run_that_was_handled_since(source):
    first, second = fail_payouts(source, 2)
    older = start()
    handler_admin.mark_handled(OPERATOR, Run.objects.filter(pk=first), {}, "by hand", timezone.now())
    assert rerun(older) == [second]
    assert preview(status="failed").preview["left_out"] == {"handled": 1}


@pytest.mark.parametrize("reason", ["", " \n", "x" * 1001])
def test_a_reason_is_required(source, reason):
    fail_payouts(source, 1)
    with pytest.raises(ActionError, match="reason"):
        control.start(OPERATOR, preview(), reason, timezone.now())
    assert not Reprocessing.objects.exclude(stage="preview").exists()


@pytest.mark.parametrize("rate", [0, -1, float("nan"), float("inf")])
def test_a_rate_must_be_one(source, rate):
    fail_payouts(source, 1)
    with pytest.raises(ActionError, match="rate"):
        start(rate=rate)


def test_every_step_is_audited_once(source):
    fail_payouts(source, 2)
    started, now = preview(status="failed"), timezone.now()
    for act in (
        lambda: control.start(OPERATOR, started, "wallet\0 is back", now),
        lambda: control.pause(OPERATOR, started),
        lambda: control.resume(OPERATOR, started, now, 5),
        lambda: control.cancel(OPERATOR, started, now),
    ):
        act()
        act()
    entries = AuditEntry.objects.order_by("id")
    assert [entry.action for entry in entries] == [f"reprocessing.{v}" for v in ("start", "pause", "resume", "cancel")]
    assert (entries[0].actor, entries[0].reason) == ("ana", "wallet\ufffd is back")
    assert (entries[0].details["runs"], entries[0].details["selection"]) == (2, {"status": "failed"})


def test_operators_who_start_at_the_same_moment_start_one(transactional_db):
    make_handler()
    fail_payouts(make_source(), 5)
    previews = [preview().pk, preview().pk] * 2
    together = Barrier(len(previews))

    def press(pk):
        mine = Reprocessing.objects.get(pk=pk)
        together.wait()
        try:
            return start(mine).pk
        finally:
            connection.close()

    with ThreadPoolExecutor(len(previews)) as pool:
        assert len(set(pool.map(press, previews))) == 1
    assert Reprocessing.objects.exclude(stage="preview").count() == AuditEntry.objects.count() == 1


@pytest.mark.parametrize("trial", [False, True])
def test_a_second_operator_who_is_late_is_shown_the_first_ones(source, trial):
    fail_payouts(source, 12)
    first, second = preview(), preview()
    rerun(start(first, trial=trial), FAILURE)
    assert start(second) == first


def test_overlapping_reprocessings_run_each_run_once(source):
    ids = sorted(fail_payouts(source, 9))
    first, second = preview(Run.objects.filter(pk__in=ids[:6])), preview(Run.objects.filter(pk__in=ids[3:]))
    start(first), start(second)
    assert preview().preview["left_out"] == {"taken": 9}
    assert sorted(rerun(second, FAILURE)) == ids
    assert (second.failed, second.skipped) == (3, 3)


def test_a_trial_runs_ten_of_all_handlers_and_waits(source):
    make_handler("notify")
    fail_payouts(source, 15)
    trial = start(trial=True)
    tried = rerun(trial)
    assert Counter(Run.objects.filter(pk__in=tried).values_list("handler__name", flat=True)) == {
        "credit": 5,
        "notify": 5,
    }
    assert (trial.stage, trial.paused_for) == ("paused", "trial")
    control.resume(OPERATOR, trial, timezone.now(), None)
    assert len(rerun(trial)) == 20


@pytest.mark.parametrize(("rate", "released"), [(3, [1, 4, 7, 10, 13]), (0.5, [1, 1, 2, 2, 3])])
def test_a_rate_is_kept(source, rate, released):
    fail_payouts(source, 30)
    now, counts = timezone.now(), []
    start(now=now, rate=rate)
    for second in range(5):
        advance(now + timedelta(seconds=second + 0.01 * bool(second)))
        work(SUCCESS)
        counts.append(statuses()["succeeded"])
    assert counts == released
    advance(now + timedelta(hours=1))  # A long wait buys no burst.
    assert statuses()["pending"] <= 2 * rate + 1


@pytest.mark.parametrize("retries", [0, 3])
def test_it_pauses_when_too_many_fail_again_and_goes_on_when_resumed(source, handler, retries):
    fail_payouts(source, 120)
    handler.retries = retries
    handler.save()
    started = start()
    assert len(rerun(started, FAILURE)) == 50
    assert (started.stage, started.paused_for) == ("paused", "failures")
    control.resume(OPERATOR, started, timezone.now(), None)
    assert len(rerun(started)) == 70
    assert (started.stage, started.succeeded, started.failed) == ("finished", 70, 50)


def test_earlier_successes_do_not_hide_a_new_outage(source):
    fail_payouts(source, 400)
    started = start()
    advance(timezone.now())
    work(SUCCESS)
    advance(timezone.now())
    record([(one, SUCCESS) for one in claim_due(200)])
    record([(one, FAILURE) for one in claim_due(50)])
    advance(timezone.now())
    started.refresh_from_db()
    assert (started.paused_for, started.left, statuses()) == ("failures", 100, {"succeeded": 250, "failed": 150})


def test_an_interruption_is_not_a_failure(source):
    fail_payouts(source, 1)
    started = start()
    advance(timezone.now())
    record([(one, STOPPED) for one in claim_due()])
    advance(timezone.now())
    started.refresh_from_db()
    assert (started.stage, started.failed, started.released) == ("running", 0, 1)


@pytest.mark.parametrize("result", [SUCCESS, FAILURE])
def test_cancelling_restores_the_runs_that_had_not_started(source, result):
    fail_payouts(source, 5, result=result)
    before = snapshot()
    started = start(preview(status=before[0]["status"]))
    advance(timezone.now())
    [going] = claim_due(1)
    control.cancel(OPERATOR, started, timezone.now())
    assert snapshot()[1:] == before[1:]
    record([(going, SUCCESS)])
    assert rerun(started) == []
    assert (started.stage, started.succeeded, started.left) == ("cancelled", 1, 4)


def test_a_paused_handler_holds_up_no_other(source, handler):
    make_handler("notify")
    fail_payouts(source, 60)
    handler_admin.pause_handler(OPERATOR, handler, timezone.now())
    started = start()
    assert (len(rerun(started)), started.stage) == (60, "running")
    handler_admin.resume_handler(OPERATOR, handler)
    assert (len(rerun(started)), started.stage) == (60, "finished")


def test_retiring_a_handler_ends_its_reprocessing_and_spares_its_successes(source, handler):
    fail_payouts(source, 3, result=SUCCESS)
    started = start(preview(status="succeeded"))
    advance(timezone.now())
    handler_admin.retire_handler(OPERATOR, handler, timezone.now())
    assert rerun(started) == []
    assert (started.stage, started.skipped, statuses()) == ("finished", 3, {"succeeded": 3})


def test_a_later_handler_runs_on_older_events_only_when_asked(db):
    source = make_source()
    older = receive(source, pix("pix.payout.confirmed"), pix("pix.payout.queued", 2), pix("pix.charge.paid", 3), b"?")
    handler = make_handler(patterns=["pix.payout.*"])
    fail_payouts(source, 1, first=4, result=SUCCESS)
    first, second = (selecting.select_older(handler, Event.objects.all(), {}, timezone.now()) for _ in range(2))
    assert (first.total, first.preview["first_runs"], Run.objects.count()) == (2, 2, 1)
    assert start(first) == start(second)
    advance(timezone.now())
    control.pause(OPERATOR, first)
    assert Run.objects.count() == 1
    control.resume(OPERATOR, first, timezone.now(), None)
    ran = Run.objects.filter(pk__in=rerun(first))
    assert ({run.event for run in ran}, first.stage, first.succeeded) == (set(older[:2]), "finished", 2)
    assert set(ran.values_list("source", flat=True)) == {source.pk}


def test_an_old_preview_cannot_start_and_is_discarded(source):
    fail_payouts(source, 3)
    forgotten, kept = preview(), start()
    later = timezone.now() + timedelta(days=1, minutes=1)
    with pytest.raises(ActionError, match="too old"):
        start(forgotten, later)
    while scheduling.discard_old_preview(later):
        pass
    assert list(Reprocessing.objects.all()) == [kept]
    assert SelectedRun.objects.count() == 3


def test_time_left_follows_the_pace_so_far(source):
    fail_payouts(source, 150)
    now = timezone.now()
    started = start(now=now)
    assert started.time_left(now) is None
    advance(now)
    work(SUCCESS)
    advance(now)
    started.refresh_from_db()
    assert started.time_left(now + timedelta(seconds=10)) == timedelta(seconds=20)


def test_a_trials_time_left_is_that_of_its_ten(source):
    fail_payouts(source, 30)
    now = timezone.now()
    started = start(now=now, trial=True)
    advance(now)
    record([(one, SUCCESS) for one in claim_due(5)])
    advance(now)
    started.refresh_from_db()
    assert started.time_left(now + timedelta(seconds=10)) == timedelta(seconds=10)
