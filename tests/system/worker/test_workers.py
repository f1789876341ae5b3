"""Several workers, and what happens when they or their servers fail."""

import os
import signal
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import pairwise

import psutil
import pytest
from django.db import connection, connections
from django.db.models import F
from django.db.models.functions import Now
from django.utils import timezone
from redis import Redis
from rq.suspension import resume, suspend

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.actions.reprocessing import control, selecting
from ingest.actions.runs.claiming import LEASE
from ingest.models.attention import Item
from ingest.models.deliveries import Unread
from ingest.models.events import Event, Rebuild
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Run
from ingest.models.workers import SILENCE, Worker
from ingest.worker.jobs import queue_of
from tests.harness.waiting import wait_for
from tests.histories import pix
from tests.system.worker.conftest import PRELUDE, is_dead, outcomes

NOTING = 'handler("*")(note)'
STUCK_ONCE = """
    import ctypes

    @handler("pix.charge.*", retries=0, timeout=600)
    def stuck(event):
        if event.attempt > 1:
            return note(event, "again")
        note(event, sleeper=subprocess.Popen(["sleep", "600"]).pid)
        ctypes.PyDLL(None).sleep(600)  # It holds the interpreter, so no thread of its own could stop it.
"""
WAITING = """
    @handler("*", retries=0, timeout=600)
    def waits(event):
        note(event)
        wait_until(event.external_id)
"""


def paid(*numbers):
    return [pix("pix.charge.paid", number) for number in numbers]


@contextmanager
def locked(table):
    """Gives a function that waits until someone is held up by the lock."""
    with closing(connections.create_connection("default")) as holder, holder.cursor() as cursor:

        def is_awaited():
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted AND relation = %s::regclass", [table])
            return cursor.rowcount

        cursor.execute(f"BEGIN; LOCK {table} IN SHARE MODE")
        yield lambda: wait_for(f"a writer of {table}", is_awaited)


def processes():
    return wait_for("its processes", lambda: Worker.objects.latest("started_at").processes)


def test_two_workers_never_overlap_on_a_payment_and_keep_its_order(shop):
    shop.start("""
        @handler("*")
        def slow(event):
            started = time.time()
            time.sleep(0.05)
            note(event, started=started, dispatcher=os.getppid())
            wait_until("go")
    """)
    shop.start()
    steps = ["queued", "processing", "held", "confirmed"]
    shop.send(*(pix(f"pix.payout.{step}", number) for number in range(30) for step in steps))
    assert len({call["dispatcher"] for call in shop.await_calls(16)}) == 2  # Eight at once on each.
    shop.release()
    assert {run.attempts for run in shop.await_runs(120)} == {1}
    by_payment = defaultdict(list)
    for call in sorted(shop.calls(), key=lambda call: call["id"]):
        by_payment[call["order"]].append(call)
    assert [len(calls) for calls in by_payment.values()] == [4] * 30
    assert all(one["at"] < then["started"] for calls in by_payment.values() for one, then in pairwise(calls))


def test_a_killed_worker_leaves_no_process_shows_as_dead_and_its_runs_resume(shop):
    worker = shop.start(STUCK_ONCE)
    shop.send(*paid(1))
    [call] = shop.await_calls(1)
    family = [process.pid for process in worker.family()]
    assert call["sleeper"] in family
    os.kill(worker.process.pid, signal.SIGKILL)
    wait_for("no orphans", lambda: all(map(is_dead, family)))
    lease_end = Run.objects.get().due_at
    assert timezone.now() < lease_end <= timezone.now() + LEASE
    assert not Worker.objects.get().is_alive(timezone.now() + SILENCE)

    Run.objects.update(due_at=Now())  # The test of a frozen worker waits a lease out.
    Worker.objects.update(seen_at=Now() - SILENCE)
    successor = shop.start()
    assert outcomes(*shop.await_runs(1)) == ["interrupted", "succeeded"]
    wait_for("the dead worker to be forgotten", lambda: Worker.objects.count() == 1)
    assert Worker.objects.get().pid == successor.process.pid


def test_a_frozen_worker_loses_its_locks_and_its_child_is_dead_before_its_run_starts_elsewhere(shop):
    frozen = shop.start(STUCK_ONCE)
    shop.send(*paid(1))
    [call] = shop.await_calls(1)
    try:
        with locked("ingest_event") as await_writer:
            shop.send(pix("pix.payout.queued", 2))
            await_writer()  # It is the source's one writer now.
            os.killpg(frozen.process.pid, signal.SIGSTOP)
        shop.start()
        wait_for("the child to die", lambda: is_dead(call["pid"]) and is_dead(call["sleeper"]))
        assert not shop.calls("again")
        shop.await_runs(1)
        wait_for("the delivery that it was reading", lambda: not Unread.objects.exists())
    finally:
        os.killpg(frozen.process.pid, signal.SIGCONT)
    frozen.stop()
    assert outcomes(*shop.await_runs(1)) == ["interrupted", "succeeded"]
    assert list(Event.objects.values_list("payment__kind", flat=True).order_by("id")) == ["collection", "payout"]


def test_a_database_that_stalls_past_the_leases_repeats_and_charges_only_the_run_that_was_cut_short(shop):
    shop.start(WAITING)
    shop.send(*paid(1, 2, 3))
    children = [call["pid"] for call in shop.await_calls(3)]
    with locked("ingest_attempt") as await_writer:
        shop.release("order-1")
        await_writer()
        shop.release("order-2")
        shop.release("order-4")
        shop.send(*paid(4))
        wait_for("the children to die", lambda: all(map(is_dead, children)))
        shop.release("order-3")
    once, twice = ["succeeded"], ["interrupted", "succeeded"]
    assert [outcomes(run) for run in shop.await_runs(4)] == [once, once, twice, once]


def test_each_process_of_a_worker_is_replaced_when_it_is_killed(shop):
    worker = shop.start(NOTING)
    shop.send(*paid(1))
    shop.await_runs(1)
    for process in psutil.Process(processes()["dispatcher"]).children():  # The lease enforcer, and idle children.
        process.kill()
        wait_for("its replacement", lambda process=process: not process.is_running())
    shop.send(*paid(2))
    shop.await_runs(2)

    before, family = processes(), [process.pid for process in worker.family()[1:]]
    for pid in before.values():
        os.kill(pid, signal.SIGKILL)
    wait_for("no orphans", lambda: all(map(is_dead, family)))
    shop.send(*paid(3))
    assert {run.attempts for run in shop.await_runs(3)} == {1}
    wait_for("new processes", lambda: len({*processes().values()} - {*before.values()}) == len(before))


def test_a_lease_is_renewed_while_its_handler_runs(shop):
    shop.start(WAITING)
    shop.send(*paid(1))
    shop.await_calls(1)
    first = Run.objects.get().due_at
    wait_for("a longer lease", Run.objects.filter(due_at__gt=first, status="running", attempts=1).exists)


def test_sigterm_lets_handlers_finish_and_puts_back_those_that_do_not(shop):
    worker = shop.start(WAITING)
    shop.send(*paid(1, 2))
    shop.await_calls(2)
    family = [process.pid for process in worker.family()]
    idle = processes()["inbox"]
    worker.ask_to_stop()
    wait_for("the stop to begin", lambda: is_dead(idle))
    shop.release("order-1")
    assert worker.process.wait(60) == 0
    assert all(map(is_dead, family)) and not Worker.objects.exists()
    assert [(run.status, run.retries_used, *outcomes(run)) for run in Run.objects.order_by("id")] == [
        ("succeeded", 0, "succeeded"),
        ("retrying", 0, "interrupted"),
    ]
    assert Run.objects.filter(due_at__lte=Now()).count() == 1


def test_only_long_jobs_wait_while_redis_is_absent_frozen_or_emptied(shop, settings):
    def rebuild_while(number):
        rebuild = rebuilding.start(Actor.cli(), shop.source)
        shop.send(*paid(number))
        assert {run.attempts for run in shop.await_runs(number)} == {1}
        return Rebuild.objects.filter(pk=rebuild.pk, finished_at__isnull=False).exists

    redis = shop.installation.redis
    redis.kill()
    shop.start(NOTING)
    finished = rebuild_while(1)
    wait_for("the alert", Item.objects.live().filter(kind="no_jobs", details__redis_away=True).exists)
    assert not finished()
    redis.start_and_wait()
    wait_for("the rebuild", finished)

    with shop.installation.frozen(redis):
        finished = rebuild_while(2)
        wait_for("the worker to notice", Worker.objects.filter(reaches_redis=False).exists)
        assert not finished()
    wait_for("the rebuild", finished)

    with Redis.from_url(settings.REDIS_URL) as client:
        client.flushall()
    wait_for("the rebuild", rebuild_while(3))
    assert not Item.objects.filter(kind="no_worker").exists()


def test_a_suspended_rq_raises_an_item_and_fails_the_doctor(shop, settings):
    with Redis.from_url(settings.REDIS_URL) as client:
        suspend(client)
        shop.start(NOTING)
        shop.send(*paid(1))
        shop.await_runs(1)
        stalled = Item.objects.live().filter(kind="no_jobs", details__redis_away=False)
        wait_for("the alert", stalled.exists)
        said = shop.installation.cli("doctor", check=False).stdout
        assert "rq resume" in said and "RQ has run no job lately" in said
        resume(client)
    wait_for("the alert to clear", lambda: not stalled.exists())


def test_a_worker_that_starts_while_postgresql_is_away_or_frozen_waits_for_it(isolated_shop):
    shop, installation = isolated_shop, isolated_shop.installation
    installation.handlers(PRELUDE + NOTING)
    shop.send(*paid(1))
    with installation.frozen(installation.postgresql):
        worker = installation.start_worker()
        installation.wait_until(worker, "a time-out", lambda: "timeout expired" in installation.log)
    shop.await_runs(1)
    worker.stop()

    shop.send(*paid(2))
    installation.postgresql.kill()
    said = len(installation.log)
    worker = installation.start_worker()
    installation.wait_until(worker, "a refusal", lambda: "waits for PostgreSQL" in installation.log[said:])
    installation.postgresql.start_and_wait()
    connection.close()
    shop.await_runs(2)


def test_a_result_waits_for_postgresql_to_come_back(isolated_shop):
    shop, postgresql = isolated_shop, isolated_shop.installation.postgresql
    shop.start(WAITING)
    shop.send(*paid(1, 2))
    shop.await_calls(2)
    with shop.installation.frozen(postgresql):
        shop.release("order-1")
        time.sleep(2)
    shop.await_runs(1)

    postgresql.kill()
    shop.release("order-2")
    shop.release("order-3")
    time.sleep(2)
    postgresql.start_and_wait()
    connection.close()
    shop.send(*paid(3))
    assert [outcomes(run) for run in shop.await_runs(3)] == [["succeeded"]] * 3
    assert len(shop.calls()) == 3


@pytest.mark.parametrize("server", ["redis", "postgresql"])
def test_sigterm_does_not_wait_for_a_frozen_server(isolated_shop, server):
    worker = isolated_shop.start(NOTING)
    with isolated_shop.installation.frozen(getattr(isolated_shop.installation, server)):
        time.sleep(6)  # Until each process has run into it.
        family = [process.pid for process in worker.family()]
        worker.ask_to_stop()
        assert worker.process.wait(60) == 0
        wait_for("no orphans", lambda: all(map(is_dead, family)))


def test_a_stuck_job_holds_up_nothing_else_piles_nothing_up_and_goes_on_after_a_kill(shop, settings):
    shop.start(NOTING)
    shop.send(*paid(1))
    shop.await_runs(1)
    stuck = processes()["batches"]
    os.kill(stuck, signal.SIGSTOP)
    rebuild = rebuilding.start(Actor.cli(), shop.source)
    Run.objects.update(status="failed")
    preview = selecting.select_runs(Run.objects.all(), {}, timezone.now())
    control.start(Actor.cli(), preview, "A fix is deployed", timezone.now())
    wait_for("the reprocessing", Reprocessing.objects.filter(stage="finished", succeeded=1).exists)
    with Redis.from_url(settings.REDIS_URL) as client:
        queue = queue_of("batches", client)
        wait_for("its job", lambda: queue.count)
        time.sleep(1)
        assert [(job.args, job.timeout) for job in queue.jobs] == [(["rebuild", rebuild.pk], 600)]
    os.kill(stuck, signal.SIGKILL)
    wait_for("the rebuild", lambda: Rebuild.objects.get().finished_at)


def test_a_module_that_breaks_later_costs_no_run_an_attempt(shop):
    shop.start("""
        if Path("broken").exists():
            raise ImportError("half deployed")
        handler("*")(note)
    """)
    dispatcher = psutil.Process(processes()["dispatcher"])
    shop.release("broken")
    dispatcher.kill()
    wait_for("the error in the log", lambda: "half deployed" in shop.installation.log)
    shop.send(*paid(1))
    shop.await_runs(1, "pending", attempts=0)
    (shop.installation.folder / "broken").unlink()
    assert outcomes(*shop.await_runs(1)) == ["succeeded"]


def test_a_worker_with_nothing_to_do_reports_idle_queues_and_probes_them(shop):
    shop.start(NOTING)
    wait_for("a probe", Worker.objects.filter(probed_at__gt=F("started_at")).exists)
    wait_for("rest", lambda: {(one["state"], one["waiting"]) for one in Worker.objects.get().queues} == {("idle", 0)})
