"""Peak memory through a backlog, a rebuild and exports, at 20,000 events and at ten times that."""

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.models.events import Rebuild
from tests.benchmarks import bench


def peaks(count):
    with bench.fresh() as installation:
        installation.handlers(bench.HANDLER.format("pass"))
        bench.start_idle_workers(installation)
        with bench.PeakMemory(installation.worker) as backlog:
            bench.fill(installation.source, count)
            bench.seconds_until(bench.drained)
        with bench.PeakMemory(installation.worker) as rebuild:
            rebuilding.start(Actor.cli(), installation.source)
            bench.seconds_until(Rebuild.objects.filter(done=count, finished_at__isnull=False).exists)
        found = {"worker, backlog": backlog.megabytes, "worker, rebuild": rebuild.megabytes}
        installation.sign_in("finance")
        for format in ("csv", "xlsx"):
            installation.start_web()
            address = f"/events/export/?format={format}"
            with (
                bench.PeakMemory(installation.worker) as making,
                bench.PeakMemory(installation.web) as export,
                installation.http.stream("GET", address, follow_redirects=True, timeout=600) as answer,
            ):
                assert sum(map(len, answer.raise_for_status().iter_bytes())) > 20 * count
            installation.web.stop()
            found |= {f"worker, {format} export": making.megabytes, f"web, {format} export": export.megabytes}
    return found


def measure(scale=1):
    small, large = peaks(round(20_000 * scale)), peaks(round(200_000 * scale))
    return {work: {"megabytes": small[work], "at ten times the size": large[work]} for work in small}
