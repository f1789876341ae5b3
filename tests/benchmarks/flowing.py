"""From the request to the finished handler, with everything running, beside the usual design and its worker."""

import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg

from recibo.embedded.ports import answers
from tests.benchmarks import bench
from tests.benchmarks.receiving import as_minha_konta, wrk
from tests.harness.installation import Installation

MOST_DELAY = 2  # Seconds, at p99. Past the rate that can be sustained the backlog, and so the delay, only grows.
BURST_SECONDS = 5
HALVINGS = 5
# Each piece of work: when its delivery was received, and when it was finished. These bodies state no time, so a
# change happens when the delivery that announces it is received.
OUR_WORK = "SELECT at, finished_at FROM ingest_run JOIN ingest_change ON ingest_change.id = change_id WHERE at > %s"
USUAL_WORK = "SELECT received_at, processed_at FROM baselines_webhook WHERE received_at > %s"


@dataclass
class Design:
    server: Installation
    path: str
    query: Callable
    work: str
    drained: Callable

    def send(self, seconds, most_per_second, paced=0):
        """What wrk reports, and the times of the work that it caused."""
        [(before,)] = self.query("SELECT clock_timestamp()")
        sent = wrk(self.server, self.path, as_minha_konta, seconds, most_per_second, paced)
        bench.seconds_until(self.drained)
        return sent, self.query(self.work, before)

    def burst(self, seconds):
        sent, work = self.send(seconds, 8000)
        took = max(finished for _, finished in work) - min(received for received, _ in work)
        return round(sent["answered"] / took.total_seconds())

    def sustained(self, about, seconds):
        """The highest rate that keeps p99 under the limit, found by halving the range around `about`."""
        low, high, best, steps = 0.4 * about, 1.6 * about, 0, []
        for _ in range(HALVINGS):
            rate = round((low + high) / 2)
            sent, work = self.send(seconds, 2 * rate, paced=rate)
            p99 = bench.percentile([(finished - received).total_seconds() for received, finished in work], 0.99)
            steps.append(f"{sent['per_second']} a second: p99 {p99:.2f} s")
            if p99 <= MOST_DELAY:
                low, best = rate, max(best, sent["per_second"])
            else:
                high = rate
        return best, steps

    def rates(self, scale):
        self.send(2, 400, paced=200)  # So that every process has started.
        bursts = sorted(self.burst(max(1, round(BURST_SECONDS * scale))) for _ in range(3))
        sustained, steps = self.sustained(bursts[1], max(2, round(20 * scale)))
        return {"burst": bursts[1], "sustained": sustained, "bursts": str(bursts), "steps": steps}


@contextmanager
def ours():
    with bench.fresh() as installation:
        installation.handlers(bench.ON_CHANGE.format("pass"))
        bench.start_idle_workers(installation)
        installation.start_web()
        yield Design(installation, "/webhooks/pix", bench.sql, OUR_WORK, bench.drained)


@contextmanager
def usual():
    with bench.fresh() as installation:
        theirs = bench.baselines(installation)
        theirs.spawn("keep-working")
        theirs.wait_until(theirs.spawn("serve", theirs.port, 4), "the baseline", lambda: answers(theirs.url))
        with psycopg.connect(theirs.env["DATABASE_URL"], autocommit=True) as database:

            def query(statement, *values):
                return database.execute(statement, values).fetchall()

            def drained():
                time.sleep(0.5)  # The query reads the whole table, and must not slow the worker.
                return not query("SELECT FROM baselines_webhook WHERE processed_at IS NULL LIMIT 1")

            yield Design(theirs, "/usual", query, USUAL_WORK, drained)


def measure(scale=1):
    with usual() as design:
        theirs = design.rates(scale)
    with ours() as design:
        mine = design.rates(scale)
    return {
        "recibo, deliveries a second": mine,
        "usual design, deliveries a second": theirs,
        "times the usual design": {name: round(mine[name] / theirs[name], 1) for name in ("burst", "sustained")},
    }
