"""A quick handler's runs go to a process in batches, and still end as if each had gone alone."""

from collections import Counter

import psutil

from ingest.models.runs import Attempt, Run
from ingest.models.workers import Worker
from tests.histories import pix, receive
from tests.system.worker.conftest import outcomes


def test_an_attempt_that_fails_crashes_or_hangs_costs_the_rest_of_its_batch_nothing(shop):
    worker = shop.start("""
        @handler("pix.*", retries=0, timeout=300)
        def quick(event):
            note(event)
            if event.external_id == "order-150":
                raise ValueError("x" * 10_000_000)
            if event.external_id == "order-300":
                os._exit(3)
            if event.external_id == "order-450":
                wait_until("go")
    """)
    receive(shop.source, *(pix("pix.charge.paid", number) for number in range(600)))
    shop.await_runs(597)
    assert Run.objects.get(status="running").event.external_id == "order-450"
    shop.release()
    shop.await_runs(598)
    worker.stop()
    failed = {run.event.external_id: outcomes(run) for run in Run.objects.filter(status="failed")}
    assert failed == {"order-150": ["error"], "order-300": ["crash"]}
    assert Counter(call["attempt"] for call in shop.calls()) == {1: 600} and Attempt.objects.count() == 600
    claimed_together = Counter(Attempt.objects.values_list("started_at", flat=True))
    assert max(claimed_together.values()) > 8  # More than there are processes for one handler.


def test_a_process_that_has_grown_is_replaced(shop):
    shop.start("""
        leaked = []

        @handler("pix.*")
        def leak(event):
            note(event, leaks=len(leaked))
            leaked.append(b"x" * 300 * 2**20)
    """)
    shop.send(*(pix(f"pix.payout.{step}") for step in ("queued", "held", "processing", "confirmed")))
    assert [call["leaks"] for call in shop.await_calls(4)] == [0] * 4


def test_slow_handlers_share_a_limited_number_of_processes_and_leave_some_for_others(shop):
    shop.installation.env["RECIBO_HANDLER_PROCESSES"] = "4"
    shop.start("""
        @handler("pix.charge.paid")
        def slow(event):
            note(event)
            wait_until("go")

        for number in range(10):
            handler("pix.payout.*", name=f"quick-{number}")(lambda event: None)
    """)
    shop.send(*(pix("pix.charge.paid", number) for number in range(6)))
    shop.await_calls(3)
    shop.send(pix("pix.payout.confirmed", 9))
    shop.await_runs(10)
    assert len(shop.calls()) == 3
    assert len(psutil.Process(Worker.objects.get().processes["dispatcher"]).children()) == 4 + 1  # And the enforcer.
    shop.release()
    shop.await_runs(16)
