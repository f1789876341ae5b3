"""Reprocessing from the command line, on real workers."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from ingest.actions import handler_admin
from ingest.actions.reprocessing import selecting
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Handler, Run
from tests.harness.waiting import wait_for
from tests.histories import pix, receive
from tests.runs import OPERATOR, start

CREDIT = """
@handler("pix.payout.confirmed", retries=0, timeout=600)
def credit(event):
    note(event, "tried", keys=[event.idempotency_key, event.movement_key])
    if not Path("fixed").exists():
        raise RuntimeError("wallet is down")
    while Path("slow").exists():
        time.sleep(0.02)
    note(event, "credited")
"""
REPROCESS = ("reprocess", "--status", "failed", "--reason", "wallet is back")


def bad_night(shop, count, *files):
    shop.start(CREDIT)
    shop.send(*(pix("pix.payout.confirmed", number) for number in range(count)))
    shop.await_runs(count, "failed")
    for name in files:
        shop.release(name)


def credits(shop):
    return Counter(call["order"] for call in shop.calls("credited"))


def each_once(count):
    return {f"order-{number}": 1 for number in range(count)}


def await_stage(stage):
    wait_for(f"a reprocessing that is {stage}", Reprocessing.objects.filter(stage=stage, released=0).exists)


def speed_up(shop):
    (shop.installation.folder / "slow").unlink()


def test_a_dry_run_a_trial_and_the_rest(shop):
    bad_night(shop, 25, "fixed")
    cli = shop.installation.cli
    assert "R$2,500.00" in cli(*REPROCESS, "--dry-run").stdout
    assert not Reprocessing.objects.exists()
    assert "Succeeded: 10. Failed again: 0. Waiting: 15." in cli(*REPROCESS, "--trial").stdout
    assert len(credits(shop)) == 10
    assert "25 of 25 succeeded" in cli("reprocess", "--resume", Reprocessing.objects.get().pk).stdout
    assert "Nothing was rerun" in cli(*REPROCESS).stdout
    assert credits(shop) == each_once(25)
    assert set(Counter(tuple(call["keys"]) for call in shop.calls("tried")).values()) == {2}


def test_commands_at_once_on_two_workers_credit_nobody_twice(shop):
    bad_night(shop, 150, "fixed")
    shop.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: shop.installation.cli(*REPROCESS), range(3)))
    shop.await_runs(150)
    assert credits(shop) == each_once(150)
    assert Reprocessing.objects.exclude(stage="preview").count() == 1


def test_it_pauses_by_itself_when_the_fix_did_not_work(shop):
    bad_night(shop, 200)
    done = shop.installation.cli(*REPROCESS, check=False)
    assert (done.returncode, "Paused by itself" in done.stdout) == (1, True)
    assert "RuntimeError: wallet is down (run " in done.stdout
    await_stage("paused")
    assert 50 <= Run.objects.filter(attempts=2).count() < 100
    shop.release("fixed")
    shop.installation.cli(*REPROCESS)
    assert credits(shop) == each_once(200)


def test_a_run_that_was_handled_elsewhere_is_not_rerun(shop):
    bad_night(shop, 3, "fixed")
    handler_admin.mark_handled(
        OPERATOR, Run.objects.filter(event__external_id="order-2"), {}, "by hand", timezone.now()
    )
    assert "handled another way" in shop.installation.cli(*REPROCESS).stdout
    assert credits(shop) == each_once(2)


def test_a_later_handler_sees_older_events_only_when_asked(shop):
    shop.start("").stop()
    receive(shop.source, *(pix("pix.payout.confirmed", number) for number in range(3)))
    shop.release("fixed")
    shop.start(CREDIT)
    shop.send(pix("pix.payout.confirmed", 3))
    shop.await_runs(1)
    assert credits(shop) == {"order-3": 1}
    start(selecting.select_older(Handler.objects.get(), Event.objects.all(), {}, timezone.now()))
    await_stage("finished")
    assert credits(shop) == each_once(4)


def test_a_rate_spaces_the_runs(shop):
    bad_night(shop, 9, "fixed")
    started = start(rate=2)
    await_stage("finished")
    assert shop.calls("credited")[-1]["at"] - started.started_at.timestamp() >= 4


@pytest.mark.parametrize("verb", ["pause", "cancel"])
def test_stopping_lets_only_the_started_runs_end(shop, verb):
    bad_night(shop, 80, "fixed", "slow")
    started = start()
    shop.await_calls(81, "tried")
    shop.installation.cli("reprocess", f"--{verb}", started.pk)
    going = Run.objects.filter(status="running").count()
    speed_up(shop)
    await_stage({"pause": "paused", "cancel": "cancelled"}[verb])
    assert Counter(Run.objects.values_list("status", flat=True)) == {"succeeded": going, "failed": 80 - going}
    shop.installation.cli("reprocess", "--resume", started.pk)
    assert len(credits(shop)) == (80 if verb == "pause" else going)


def test_live_events_go_first(shop):
    bad_night(shop, 50, "fixed", "slow")
    start()
    shop.await_calls(51, "tried")
    shop.send(pix("pix.payout.confirmed", 50))
    wait_for("the live run", lambda: Run.objects.count() == 51)
    waiting = list(Run.objects.filter(status="pending", rerun=True).values_list("pk", flat=True))
    speed_up(shop)
    *_, live = shop.await_runs(51)
    assert len(waiting) > 20
    assert not Run.objects.filter(pk__in=waiting, started_at__lt=live.started_at).exists()


@pytest.mark.parametrize("mishap", ["worker stopped", "worker killed", "redis emptied"])
def test_it_survives(shop, mishap):
    bad_night(shop, 120, "fixed", "slow")
    started, installation = start(), shop.installation
    shop.await_calls(121, "tried")
    if mishap == "redis emptied":
        installation.redis.kill()
        installation.redis.start_and_wait()
    else:
        installation.worker.stop() if mishap == "worker stopped" else installation.worker.kill()
        shop.start()
    speed_up(shop)
    await_stage("finished")
    started.refresh_from_db()
    assert (started.succeeded, started.failed, credits(shop)) == (120, 0, each_once(120))


@pytest.mark.parametrize("obstacle", ["No worker is running", "credit is paused"])
def test_the_command_returns_when_nothing_can_start(shop, obstacle):
    bad_night(shop, 3, "fixed")
    handler = Handler.objects.get()
    if obstacle == "credit is paused":
        handler_admin.pause_handler(OPERATOR, handler, timezone.now())
    else:
        shop.installation.worker.stop()
    done = shop.installation.cli(*REPROCESS)
    assert obstacle in done.stderr
    assert not credits(shop)
    handler_admin.resume_handler(OPERATOR, handler)
    shop.start()
    await_stage("finished")
    assert credits(shop) == each_once(3)
