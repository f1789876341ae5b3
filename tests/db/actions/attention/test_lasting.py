"""An item closes only when its cause is gone, and comes back when it grows."""

from datetime import timedelta

import pytest

from ingest.actions import handler_admin, recovery
from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Item
from ingest.models.deliveries import Delivery, Unread
from ingest.models.runs import Attempt, Handler, Run
from tests import jobs, runs
from tests.histories import deliver, pix


def fail(clock, count, first=0):
    clock.receive(*(pix("pix.charge.paid", number) for number in range(first, first + count)))
    runs.work(runs.FAILURE)
    # PostgreSQL's clock is not the test's.
    Attempt.objects.filter(run__created_at=clock.now).update(finished_at=clock.now)
    Run.objects.filter(created_at=clock.now, status="failed").update(finished_at=clock.now)


def junk(source, count, at, verdict="missing", allowance="junk"):
    fields = {"source": source, "received_at": at, "headers": {}, "body": b"{}", "allowance": allowance}
    Delivery.objects.bulk_create(Delivery(verdict=verdict, **fields) for _ in range(count))


def told():
    Item.objects.live().update(announced=True, news=None)


def cleared():
    return list(Item.objects.filter(news="cleared").values_list("kind", flat=True))


def test_a_handler_that_keeps_failing_raises_an_item_within_minutes_and_a_hiccup_none(clock):
    runs.make_handler(retries=10)
    fail(clock, 2)
    assert clock.check(minutes=2) == []
    assert clock.check(minutes=2) == ["failing"]
    assert Item.objects.get().details["count"] == 2
    told()
    Run.objects.update(status="running")
    assert clock.check() == ["failing"]
    Run.objects.update(status="succeeded")
    assert (clock.check(), cleared()) == ([], ["failing"])


@pytest.mark.parametrize("kind", ["failures", "stranded"])
def test_runs_that_give_up_or_lose_their_handler_do_not_clear_it(clock, kind):
    handler = runs.make_handler(retries=10)
    fail(clock, 2)
    clock.check(minutes=4)
    told()
    if kind == "failures":
        Run.objects.update(status="failed", finished_at=clock.now)
    else:
        handler_admin.retire(handler, clock.now)
    assert (clock.check(), cleared()) == ([kind], [])
    assert Item.objects.get(kind="failing").continued_in == Item.objects.get(kind=kind).pk


def test_a_destination_that_answered_410_needs_attention_until_it_is_resumed(clock):
    runs.make_handler(gone=True, paused_at=clock.now)
    assert clock.check() == ["failing"]
    Handler.objects.update(paused_at=None)
    assert clock.check() == []


def test_a_group_stays_open_while_it_is_reprocessed_and_clears_when_that_succeeds(clock):
    runs.make_handler()
    fail(clock, 3)
    clock.check()
    item = Item.objects.get()
    told()
    for result, left in [(runs.FAILURE, ["failures"]), (runs.SUCCESS, [])]:
        reprocessing = runs.start()
        jobs.advance("reprocessing", clock.now)
        assert not Run.objects.filter(status="failed").exists()
        assert (clock.check(), cleared()) == (["failures"], [])
        runs.rerun(reprocessing, result)
        assert clock.check() == left
    assert (Item.objects.get(), cleared()) == (item, ["failures"])


def test_a_dismissed_group_comes_back_when_more_fail_and_not_when_it_shrinks(clock):
    runs.make_handler()
    fail(clock, 6)
    clock.check()
    fail(clock, 1, first=6)
    clock.check()
    triage.dismiss(Actor.cli(), Item.objects.all(), clock.now, "Known")
    Run.objects.filter(pk=Run.objects.last().pk).update(handled_at=clock.now)
    assert clock.check() == []
    fail(clock, 1, first=7)
    assert clock.check() == ["failures"]
    assert Item.objects.get().news == "opened"


def test_growth_that_was_not_on_the_page_is_not_dismissed(clock):
    runs.make_handler()
    fail(clock, 1)
    clock.check()
    seen_at = clock.now
    clock.now += timedelta(seconds=1)
    fail(clock, 3, first=1)
    clock.check()
    with pytest.raises(ActionError, match="changed since"):
        triage.dismiss(Actor.cli(), Item.objects.all(), clock.now, "Only one", seen_at)
    assert triage.dismiss(Actor.cli(), Item.objects.all(), clock.now, "Only four", clock.now) == 1


def test_only_a_verified_delivery_clears_a_silent_or_refused_source(clock):
    source = clock.add_source("quiet", silent_minutes=30)
    assert clock.check(minutes=31) == ["silent"]
    told()
    junk(source, 1, clock.now)
    assert clock.check(minutes=10) == ["silent"]
    assert Item.objects.get().due_at == source.created_at
    junk(source, 25, clock.now)
    assert (clock.check(), cleared()) == (["refused"], [])
    told()
    assert (clock.check(hours=1), cleared()) == (["silent"], [])
    told()
    clock.receive(pix("pix.charge.paid"), source=source)
    assert (clock.check(), cleared()) == ([], ["silent"])


def test_a_source_that_may_be_quiet_stays_refused_when_its_provider_gives_up(clock):
    clock.check()
    clock.refuse(clock.source, 3)
    assert clock.check(minutes=6) == clock.check(days=2) == ["refused"]


@pytest.mark.parametrize(("verdict", "allowance"), [("missing", "junk"), ("mismatch", "well_formed")])
def test_junk_does_not_hide_what_can_be_recovered_nor_does_a_recovery_that_has_not_run(clock, verdict, allowance):
    junk(clock.source, 26, clock.now - timedelta(seconds=2), verdict, allowance)
    deliver(clock.source, pix("pix.charge.paid"), clock.now - timedelta(seconds=1))
    Unread.objects.all().delete()
    Delivery.objects.filter(verdict="verified").update(verdict="mismatch", charge=500, allowance="well_formed")
    clock.source.secrets.update(created_at=clock.now)
    junk(clock.source, 26, clock.now + timedelta(seconds=1), verdict, allowance)
    assert clock.check() == ["recoverable"]
    recovery.start(Actor.cli(), clock.source, clock.now)
    assert clock.check() == ["recoverable"]
    jobs.advance("recovery", clock.now)
    assert clock.check() == []
