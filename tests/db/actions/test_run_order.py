"""Strict order for each payment, and what ends a retry's wait."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.postgres.functions import TransactionNow
from django.utils import timezone

from ingest.actions import backlog, handler_admin
from ingest.actions.reprocessing.obstacles import obstacles
from ingest.actions.runs import claiming
from ingest.actions.runs.recording import Result, record
from ingest.models.destinations import Destination
from ingest.models.runs import HELD, AttemptOutcome, Handler, Run
from ingest.models.workers import Worker
from tests.histories import make_source, pix, receive
from tests.runs import OPERATOR, SUCCESS, advance, make_handler, preview, start

DOWN = Result(AttemptOutcome.ERROR, "HTTP 503", retry_after=900)
REFUSED = Result(AttemptOutcome.PERMANENT, "no")
EARLIER = timezone.now() - timedelta(hours=1)  # Inside a test's transaction, PostgreSQL's now() stays at its start.


@pytest.fixture(params=["events", "changes"])
def handler(db, request):
    return make_handler(retries=3, ordered=True, subject=request.param)


@pytest.fixture
def source(handler):
    return make_source()


def payout(source, number=1, steps=("queued", "processing", "confirmed")):
    """Returns the ids of its new runs."""
    return arrive(source, *(pix(f"pix.payout.{step}", number) for step in steps))


def arrive(source, *bodies):
    before = list(Run.objects.values_list("pk", flat=True))
    receive(source, *bodies, at=EARLIER, batch=1)
    return list(Run.objects.exclude(pk__in=before).order_by("pk").values_list("pk", flat=True))


def step(result, most=8):
    """One claim, all of whose attempts end so. Returns the runs' ids."""
    claims = claiming.claim(["credit"], [], 8, most)
    record([(one, result) for one in claims])
    return sorted(one.run_id for one in claims)


def pass_time():
    Run.objects.exclude(due_at=None).update(due_at=TransactionNow())


def test_a_retrying_run_holds_its_payments_later_runs_until_it_succeeds(source):
    first, second = payout(source, steps=("queued", "processing"))
    assert step(DOWN) == [first]
    [third] = payout(source, steps=["confirmed"])
    [other] = payout(source, 2, ["confirmed"])
    assert (step(SUCCESS), step(SUCCESS)) == ([other], [])
    pass_time()
    assert (step(DOWN), step(SUCCESS)) == ([first], [])
    pass_time()
    assert [step(SUCCESS) for _ in range(4)] == [[first], [second], [third], []]


def test_a_run_that_uses_up_its_retries_or_is_given_up_holds_nothing(source, handler):
    first, second, third = payout(source)
    for _ in range(1 + handler.retries):
        pass_time()
        assert step(DOWN) == [first]
    assert (step(DOWN), step(SUCCESS)) == ([second], [])
    for _ in range(2):
        handler_admin.give_up(OPERATOR, Run.objects.get(pk=second), timezone.now())
    assert step(SUCCESS) == [third]


@pytest.mark.slow
def test_held_runs_are_not_due_and_do_not_keep_another_payment_waiting(source):
    heads = [payout(source, number)[0] for number in range(24)]
    Run.objects.filter(pk__in=heads).update(status="retrying", due_at=TransactionNow() + timedelta(hours=1))
    [last] = payout(source, 99, ["confirmed"])
    assert step(SUCCESS) == [last]
    assert Run.objects.filter(HELD).count() == 48
    assert backlog.measure(timezone.now()).total == 0
    assert not claiming.due_within(["credit"], timedelta(minutes=59))


def test_a_retrying_run_holds_the_runs_of_a_payment_that_it_is_merged_with(source):
    [first] = arrive(source, pix("pix.payout.queued", end_to_end_id=None))
    [second] = arrive(source, pix("pix.payout.processing", transaction_id=None))
    assert step(SUCCESS, 1) == [first] and step(DOWN) == [second]
    later = arrive(source, pix("pix.payout.confirmed"))
    assert later and step(SUCCESS) == []
    pass_time()
    assert [step(SUCCESS) for _ in range(1 + len(later))] == [[pk] for pk in (second, *later)]


def test_a_requests_retrying_run_holds_the_runs_of_the_payment_that_answers_it(source):
    [request] = arrive(source, pix("pix.charge.created", tx_id="qr", end_to_end_id=None, transaction_id=None))
    assert step(DOWN) == [request]
    answer = arrive(source, pix("pix.charge.paid", tx_id="qr"))
    assert answer and step(SUCCESS) == []
    assert [run.pk for run in Run.objects.get(pk=answer[0]).queue()] == [request, *answer]
    pass_time()
    assert (step(SUCCESS), step(SUCCESS)) == ([request], answer[:1])


def test_retry_now_ends_every_wait_and_uses_no_retry(source, handler):
    first, second, _ = payout(source)
    step(replace(DOWN, hold=900))
    assert handler_admin.retry_now(OPERATOR, handler) == 1
    assert (step(DOWN), step(SUCCESS)) == ([first], [])
    assert Run.objects.values_list("attempts", "retries_used").get(pk=first) == (2, 1)
    handler_admin.retry_run_now(OPERATOR, Run.objects.get(pk=first), attempts=1)  # From a page before that attempt.
    assert step(SUCCESS) == []
    handler_admin.retry_run_now(OPERATOR, Run.objects.get(pk=first), attempts=2)
    assert (step(SUCCESS), step(SUCCESS)) == ([first], [second])


def test_one_request_that_gets_through_wakes_the_rest_but_not_again_and_again(source, handler):
    Destination.objects.create(handler=handler, url="http://erp.test", secret="s")
    (refused, *_), (first, second, _) = payout(source, 1), payout(source, 2)
    assert (step(DOWN), step(DOWN)) == ([refused, first], [])
    assert Handler.objects.get().failing_since
    assert payout(source, 3, ["confirmed"]) == step(SUCCESS)
    assert Handler.objects.get().failing_since is None
    assert (step(DOWN, 1), step(SUCCESS), step(SUCCESS)) == ([refused], [first], [second])
    assert Run.objects.values_list("status", "attempts", "retries_used").get(pk=refused) == ("retrying", 2, 1)


def test_a_reprocessing_goes_on_past_held_runs_and_says_that_they_wait(source, monkeypatch):
    monkeypatch.setattr("ingest.actions.reprocessing.scheduling.FIRST_WINDOW", 2)
    (first, *_), [other] = payout(source), payout(source, 2, ["confirmed"])
    while step(REFUSED):
        pass
    reprocessing, ran = start(preview(), now=EARLIER), []
    for result in (DOWN, SUCCESS, SUCCESS, SUCCESS):
        advance(EARLIER)
        ran += step(result)
    advance(EARLIER)
    reprocessing.refresh_from_db()
    assert ran == [first, other]
    Worker.objects.create(name="one", host="h", pid=1, handlers=["credit"], started_at=EARLIER, seen_at=timezone.now())
    assert obstacles(reprocessing, timezone.now()) == (["2 runs wait behind retrying runs of their payments."], True)
