"""Reruns 4,000 and 40,000 failed runs with `recibo reprocess`, while live events keep arriving."""

import time

from django.db.models import F

from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Run
from ingest.models.workers import Worker
from tests.benchmarks.bench import PeakMemory, bodies, drained, fill, fresh, percentile, seconds_until

HANDLERS = """
import os
from ingest.handlers import handler

@handler("*", retries=0)
def credit(event):
    if not os.path.exists("fixed"):
        raise RuntimeError("wallet is down")
"""
LIVE_RATE = 10  # Events a second.


def measure(scale=1):
    small, large = rerun(round(4_000 * scale)), rerun(round(40_000 * scale))
    growth = {name: round(large[name] / small[name], 2) for name in ("worker_peak_mb", "command_peak_mb")}
    return {"small": small, "large": large, "memory_growth": growth}


def rerun(count):
    with fresh() as installation:
        installation.handlers(HANDLERS)
        installation.start_worker()
        seconds_until(Worker.objects.exists)
        fill(installation.source, count)
        seconds_until(drained)
        assert Run.objects.filter(status="failed").count() == count
        installation.worker.stop()  # The fix is deployed.
        installation.file("fixed", "")
        installation.start()
        seconds_until(Worker.objects.exists)

        live = bodies(10**9, seed=2)
        for _ in range(5 * LIVE_RATE):
            send(installation, live)
        seconds_until(drained)
        idle = Run.objects.filter(status="succeeded").order_by("id")[LIVE_RATE:]
        idle_delay = delays(idle)

        command = installation.spawn("reprocess", "--status", "failed", "--reason", "benchmark")
        with PeakMemory(installation.worker) as worker_memory, PeakMemory(command) as command_memory:
            while command.running:
                send(installation, live)
        seconds_until(drained)

        done = Reprocessing.objects.get()
        assert done.succeeded == Run.objects.filter(status="succeeded", attempts=2).count() == count
        assert not Run.objects.exclude(status="succeeded").exists()
        seconds = (done.finished_at - done.started_at).total_seconds()
        meanwhile = Run.objects.filter(attempts=1, event__received_at__range=(done.started_at, done.finished_at))
        return {
            "runs": count,
            "preview_seconds": round((done.started_at - done.created_at).total_seconds(), 2),
            "seconds": round(seconds, 1),
            "runs_per_second": round(count / seconds),
            "worker_peak_mb": worker_memory.megabytes,
            "command_peak_mb": command_memory.megabytes,
            "live_delay_ms_idle": idle_delay,
            "live_delay_ms_meanwhile": delays(meanwhile),
        }


def send(installation, live):
    assert installation.send("pix", next(live)) == 200
    time.sleep(1 / LIVE_RATE)


def delays(runs):
    """From a delivery's receipt to the end of its run."""
    waits = [
        wait.total_seconds() * 1000 for wait in runs.values_list(F("finished_at") - F("event__received_at"), flat=True)
    ]
    shares = {"p50": 0.5, "p95": 0.95, "max": 1} if waits else {}  # A small rerun can end between two events.
    return {"events": len(waits)} | {name: round(percentile(waits, share)) for name, share in shares.items()}
