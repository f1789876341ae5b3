"""An import's rate beside the rate of working, its memory at ten times the size, and its delay of a live event."""

import json
import time
import uuid
from datetime import timedelta

from django.utils import timezone

from ingest.actions.waking import wake
from ingest.models.deliveries import Unread
from ingest.models.events import Event
from tests import histories
from tests.benchmarks import bench, working
from tests.harness.environment import FOLDER


def written(count):
    """Two years of webhooks of 1 KB."""
    path, gap = FOLDER / "history.jsonl", timedelta(days=730) / count
    start = timezone.now() - timedelta(days=731)
    with path.open("w") as file:
        for number, body in enumerate(bench.bodies(count)):
            line = {"received_at": (start + gap * number).isoformat(), "body": body.decode()}
            print(json.dumps(line | {"headers": {"X-MinhaKonta-Event-Id": str(uuid.uuid4())}}), file=file)
    return path


def delay_of(source, body):
    """From a delivery's commit until it has been read."""
    delivery = histories.deliver(source, body)
    started = time.perf_counter()
    wake()
    while Unread.objects.filter(pk=delivery.pk).exists():
        time.sleep(0.005)
    return time.perf_counter() - started


def imported(count):
    """Timed from its first batch, as working is from idle workers. A live webhook comes twice a second."""
    with bench.fresh() as installation:
        path, live, delays = written(count), bench.bodies(10**6, seed=2), []
        bench.start_idle_workers(installation)
        child = installation.spawn("import", "pix", path)
        with bench.PeakMemory(child) as memory:
            bench.seconds_until(Event.objects.exists, limit=120)
            before, started = Event.objects.count(), timezone.now()
            while child.running:
                delays.append(delay_of(installation.source, next(live)))
                time.sleep(0.5)
        assert Event.objects.count() == count + len(delays)
        seconds = (
            installation.source.deliveries.filter(origin="import").latest("id").imported_at - started
        ).total_seconds()
        again = time.perf_counter()
        child = installation.spawn("import", "pix", path)
        bench.seconds_until(lambda: not child.running)
        assert f"Already known: {count:,}." in installation.log
        return {
            "per second": round((count - before) / seconds) if seconds > 0 else None,
            "megabytes": memory.megabytes,
            "a live event's delay, ms: median, longest": [round(1000 * bench.percentile(delays, p)) for p in (0.5, 1)],
            "the same file again, per second": round(count / (time.perf_counter() - again)),
        }


def measure(scale=1):
    small, large = round(10_000 * scale), round(100_000 * scale)
    return {
        "working, per second": working.rate(large),
        "working with a handler, per second": working.rate(3 * small, "pass"),
        f"an import of {small:,}": imported(small),
        f"an import of {large:,}": imported(large),
    }
