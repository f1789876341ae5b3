"""Web, worker and a handler that does nothing, all running: the delay when idle, and the rate that is sustained."""

import time

from django.db.models import F

from ingest.models.runs import Run
from tests.benchmarks import bench
from tests.benchmarks.receiving import as_minha_konta, wrk

MOST_DELAY_MS = 2000  # At p99. Past the rate that can be sustained the backlog, and so the delay, only grows.


def delays(runs):
    """From a delivery's receipt to the start of its handler."""
    waits = runs.values_list(F("started_at") - F("event__received_at"), flat=True)
    milliseconds = [wait.total_seconds() * 1000 for wait in waits]
    return {f"p{share}_ms": round(bench.percentile(milliseconds, share / 100)) for share in (50, 99)}


def when_idle(installation, count):
    for body in bench.bodies(count + 1, seed=0):
        assert installation.send("pix", body) == 200
        time.sleep(0.25)
    bench.seconds_until(bench.drained)
    return delays(Run.objects.order_by("id")[1:])


def at_rate(installation, rate, seconds):
    before = Run.objects.latest("id").id
    sent = wrk(installation, "/webhooks/pix", as_minha_konta, seconds, 2 * rate, paced=rate)
    bench.seconds_until(bench.drained)
    return {"per_second": sent["per_second"], **delays(Run.objects.filter(id__gt=before))}


def measure(scale=1):
    with bench.fresh() as installation:
        installation.handlers(bench.HANDLER.format("pass"))
        bench.start_idle_workers(installation)
        installation.start_web()
        idle, steps = when_idle(installation, round(100 * scale)), []
        for rate in range(200, 5000, 100):
            steps.append(at_rate(installation, rate, max(2, round(20 * scale))))
            if steps[-1]["p99_ms"] > MOST_DELAY_MS:
                break
    sustained = max((step["per_second"] for step in steps if step["p99_ms"] <= MOST_DELAY_MS), default=0)
    return {"receipt to handler, idle": idle, "sustained per second": sustained, "steps": steps}
