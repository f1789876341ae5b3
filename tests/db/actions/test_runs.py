"""Claiming and recording, one step at a time. tests/system/worker has the same promises with real workers."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from ingest.actions import backlog
from ingest.actions.runs import claiming
from ingest.actions.runs.recording import LOST, MOST_INTERRUPTIONS, Result, put_back, record, renew, resume_lost
from ingest.actions.runs.registry import RETIRED, end_retired, register
from ingest.models.runs import AttemptOutcome, Handler, Run
from ingest.rules.handling import Definition
from tests.histories import deliver, make_source, pix, receive

SUCCESS = Result(AttemptOutcome.SUCCEEDED)
ERROR = Result(AttemptOutcome.ERROR, "Error: down")
ENDED = Now() - timedelta(seconds=1)


@pytest.fixture
def source(transactional_db):
    register([Definition("credit", ("pix.*",), 2, 30)])
    return make_source()


def claim(most=8, going=(), handlers=("credit",)):
    return sorted(claiming.claim(handlers, going, 8, most), key=lambda one: one.run_id)


def ids(claims):
    return [one.event_id for one in claims]


def paid(count):
    return [pix("pix.charge.paid", number) for number in range(count)]


def test_a_payments_runs_start_oldest_first_and_one_at_a_time(source):
    steps = [pix(f"pix.payout.{step}") for step in ("queued", "processing", "confirmed")]
    first, second, third, other, alone = receive(source, *steps, pix("pix.payout.queued", 2), {"event_type": "pix.x"})
    going = claim()
    assert ids(going) == [first.pk, other.pk, alone.pk]
    assert claim() == []
    record([(going[0], ERROR)])
    going = claim()
    assert ids(going) == [second.pk]
    record([(going[0], Result(AttemptOutcome.PERMANENT, "no"))])
    assert ids(claim()) == [third.pk]


def test_payments_that_merge_share_their_turn(source):
    by_id, by_e2e = receive(
        source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.processing", transaction_id=None)
    )
    assert by_id.payment_id != by_e2e.payment_id
    Run.objects.filter(event=by_id).update(status="retrying", due_at=Now() + timedelta(hours=1))
    [going] = claim()
    [both] = receive(source, pix("pix.payout.confirmed"))
    Run.objects.filter(event=by_id).update(due_at=Now())
    assert claim() == []
    record([(going, SUCCESS)])
    going = claim()
    assert ids(going) == [by_id.pk]
    record([(going[0], SUCCESS)])
    assert ids(claim()) == [both.pk]


def test_payments_that_merge_while_each_has_a_run_going_start_no_other_until_both_end(source):
    receive(source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.processing", transaction_id=None))
    one, other = claim()
    [both] = receive(source, pix("pix.payout.confirmed"))
    record([(other, SUCCESS)])
    assert claim() == []
    record([(one, SUCCESS)])
    assert ids(claim()) == [both.pk]


def test_a_worker_whose_clock_is_ahead_does_not_change_a_payments_order(source):
    [first] = receive(source, pix("pix.payout.queued"), at=timezone.now() + timedelta(minutes=1))
    receive(source, pix("pix.payout.confirmed"))
    assert ids(claim()) == [first.pk]


def test_a_run_made_just_as_its_handler_is_retired_does_not_wait_for_ever(source):
    register([Definition("audit", ("*",), 0, 1)])
    receive(source, *paid(1))
    Handler.objects.filter(name="audit").update(retired_at=Now())
    end_retired()
    assert set(Run.objects.values_list("handler__name", "status", "error")) == {
        ("audit", "failed", RETIRED),
        ("credit", "pending", ""),
    }


def test_a_batch_of_runs_takes_three_statements_whatever_its_size(source, django_assert_num_queries):
    receive(source, *paid(10))
    record([(one, SUCCESS) for one in claim(1)])  # The statements are prepared.
    for size in (1, 8):
        with django_assert_num_queries(3):
            record([(one, SUCCESS) for one in claim(size)])
    assert Run.objects.filter(status="succeeded").count() == 10


def test_live_runs_go_before_reruns_and_take_their_own_payments_rerun_along(source):
    old = receive(source, *(pix("pix.payout.queued", number) for number in range(40)))
    Run.objects.update(rerun=True)
    live, follower = receive(source, pix("pix.payout.queued", 99), pix("pix.payout.confirmed", 39))
    assert ids(claim(1)) == [live.pk]
    going = claim(1)
    assert ids(going) == [old[39].pk]
    record([(going[0], SUCCESS)])
    assert ids(claim(2)) == [old[0].pk, follower.pk]


def test_handlers_share_the_idle_children_and_none_passes_its_limit(source):
    register([Definition("audit", ("*",), 0, 1)])
    receive(source, *paid(20))
    both = ["credit", "audit"]
    going = claim(6)
    assert [one.handler for one in claim(4, going, both)] == ["audit"] * 4
    assert [one.handler for one in claim(99, going, both)].count("credit") == 2


def test_retries_back_off_with_jitter_and_then_give_up(source):
    receive(source, *paid(8))
    for shortest, longest in [(1, 2), (3, 6)]:
        record([(one, ERROR) for one in claim()])
        delays = {(run.due_at - run.history.latest("number").finished_at).total_seconds() for run in Run.objects.all()}
        assert len(delays) > 1 and shortest <= min(delays) <= max(delays) <= longest
        Run.objects.update(due_at=ENDED)
    record([(one, ERROR) for one in claim()])
    assert set(Run.objects.values_list("status", "attempts", "cause", "due_at")) == {("failed", 3, ERROR.error, None)}


def test_a_stale_worker_overwrites_nothing(source):
    receive(source, *paid(1))
    [stale] = claim()
    resume_lost()
    assert renew([stale]) == {stale.run_id}
    Run.objects.update(due_at=ENDED)
    resume_lost()
    [newer] = claim()
    assert renew([stale]) == set()
    record([(stale, ERROR)])
    assert Run.objects.get().status == "running"
    record([(newer, SUCCESS)])
    record([(newer, ERROR), (stale, ERROR)])
    run = Run.objects.get()
    assert (run.status, run.retries_used) == ("succeeded", 0)
    assert list(run.history.order_by("number").values_list("outcome", flat=True)) == ["interrupted", "succeeded"]


def test_a_run_that_always_takes_its_worker_down_fails_in_the_end(source):
    receive(source, *paid(1))
    for _ in range(MOST_INTERRUPTIONS):
        assert len(claim()) == 1
        Run.objects.update(due_at=ENDED)
        resume_lost()
    assert Run.objects.values_list("status", "error").get() == ("failed", LOST.error)


def test_a_rate_or_a_hold_spaces_out_the_starts(source):
    receive(source, *paid(5))
    Handler.objects.update(rate=0.001)
    [first] = claim()
    assert claim() == []
    assert Handler.objects.get().held_until == Run.objects.get(pk=first.run_id).started_at + timedelta(seconds=1000)
    Handler.objects.update(rate=None, held_until=None)
    record([(first, Result(AttemptOutcome.ERROR, "HTTP 429", retry_after=900, hold=900))])
    assert claim() == []
    assert not claiming.due_within(["credit"], timedelta(seconds=600))
    assert claiming.due_within(["credit"], timedelta(seconds=900))


def test_the_backlog_is_unread_deliveries_and_runs_that_are_due_or_running(source):
    now = timezone.now()
    assert (backlog.measure(now).total, backlog.measure(now).age) == (0, timedelta())
    receive(source, *paid(6), at=now - timedelta(minutes=5))
    done, retrying, _ = claim(3)
    record([(done, SUCCESS), (retrying, Result(AttemptOutcome.ERROR, "HTTP 503", retry_after=900))])
    deliver(source, {}, at=now - timedelta(minutes=1))
    measured = backlog.measure(now)
    assert (measured.unread, measured.due, measured.running, measured.total) == (1, 3, 1, 5)
    assert (measured.handlers["credit"].later, measured.age) == (1, timedelta(minutes=5))


def test_a_process_gets_a_batch_of_a_quick_handlers_runs_and_one_of_anothers(source):
    register([Definition(name, ("pix.*",), 2, 30) for name in ("credit", "audit")])
    receive(source, *paid(30))
    sizes = {Handler.objects.get(name="credit").pk: 10}
    batches = claiming.in_batches(claiming.claim(["credit", "audit"], [], 2, 8, sizes), sizes)
    assert sorted((batch[0].handler, len(batch)) for batch in batches) == [("audit", 1)] * 2 + [("credit", 10)] * 2
    assert len(claiming.claim(["credit"], [], 2, 1, sizes)) == 10


def test_a_run_that_is_put_back_is_as_it_was_and_a_repeat_undoes_no_later_claim(source):
    receive(source, *paid(2))
    record([(one, ERROR) for one in claim(1)])
    Run.objects.update(due_at=ENDED)
    before = list(Run.objects.order_by("id").values())
    put_back(unbegun := claim())
    assert len(unbegun) == 2 and list(Run.objects.order_by("id").values()) == before
    assert [one.attempt for one in claim()] == [one.attempt for one in unbegun]
    put_back(unbegun)
    assert Run.objects.filter(status="running").count() == 2


@pytest.mark.parametrize("analyzed", [False, True])
@pytest.mark.slow
def test_a_claim_reads_the_same_few_pages_whatever_the_backlog(source, analyzed):
    def pages():
        plan = claiming.CLAIM.explain(["credit"], [], 8, 8, claiming.LEASE, [], [])
        assert plan["Actual Rows"] == 8
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]

    connection.close()  # The plan is made on empty tables, as in a new installation.
    claim()
    receive(source, *paid(200))
    small = pages()
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO ingest_event
                (source_id, delivery_id, received_at, fingerprint, type, known, stored_facts, payment_id)
            SELECT 0, 0, now(), gen_random_uuid(), 'pix.x', true, '{}', 1000000 + n FROM generate_series(1, 30000) AS n;
            INSERT INTO ingest_run (event_id, handler_id, source_id, status, rerun, due_at, created_at)
            SELECT event.id, handler.id, source_id, (ARRAY['pending', 'retrying', 'failed'])[1 + mod(event.id, 3)],
                   mod(event.id, 2) = 0, now() + mod(event.id, 3) * interval '1 hour', now()
            FROM ingest_event AS event, ingest_handler AS handler WHERE type = 'pix.x'"""
        )
        if analyzed:
            cursor.execute("ANALYZE ingest_run, ingest_event")
    assert pages() < small * 3 < 1000
