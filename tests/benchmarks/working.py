"""A backlog to events and payments, beside a job an event; and handlers that wait, on 1, 2 and 4 workers."""

import sys
from ipaddress import ip_network
from statistics import median

from django.test import override_settings

from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination
from ingest.models.changes import Change
from ingest.models.deliveries import Unread
from ingest.models.events import Event
from ingest.models.runs import Run
from tests.benchmarks import bench
from tests.harness.installation import Installation
from tests.manual import ROOT

ROUNDS = 3


def add_sink(installation):
    sink = Installation(installation.folder, installation.env, program=[sys.executable, "-m", "tests.benchmarks.sink"])
    sink.env["PYTHONPATH"], sink.children = str(ROOT), installation.children
    sink.spawn(sink.port)
    installation.env["RECIBO_FORWARD_NETWORKS"] = "127.0.0.1"
    with override_settings(RECIBO_FORWARD_NETWORKS=[ip_network("127.0.0.1")]):
        add_destination(Actor.cli(), "sink", sink.url, ["*"], None, "changes")


def rate(count, handler=None, workers=1, of="events", forwards=False):
    """Events a second, from the moment that the backlog appears before idle workers."""
    with bench.fresh() as installation:
        if handler:
            installation.handlers((bench.HANDLER if of == "events" else bench.ON_CHANGE).format(handler))
        if forwards:
            add_sink(installation)
        bench.fill(installation.source, count)
        bench.sql("CREATE TABLE waiting AS SELECT * FROM ingest_unread; TRUNCATE ingest_unread; CHECKPOINT")
        bench.start_idle_workers(installation, workers)
        bench.sql("INSERT INTO ingest_unread SELECT * FROM waiting; NOTIFY recibo")
        seconds = bench.seconds_until(bench.drained)
        assert (Event.objects.count(), Unread.objects.count()) == (count, 0)
        wanted = count if of == "events" else Change.objects.count()
        assert Run.objects.filter(status="succeeded").count() == (wanted if handler or forwards else 0)
    return round(count / seconds)


def usual_rate(count):
    with bench.fresh() as installation:
        return round(float(bench.baselines(installation).cli("work", count).stdout))


def measure(scale=1):
    """They take turns, so that noise falls on all."""
    rounds = [
        (
            usual_rate(round(5000 * scale)),
            rate(round(100_000 * scale)),
            rate(round(30_000 * scale), "pass"),
            rate(round(30_000 * scale), "pass", of="changes"),
            rate(round(30_000 * scale), of="changes", forwards=True),
        )
        for _ in range(ROUNDS)
    ]
    usual, reading, handling, changing, forwarding = map(median, zip(*rounds, strict=True))
    return {
        "a job an event, per second": usual,
        "to events and payments, per second": reading,
        "times a job an event": round(reading / usual, 1),
        "with a handler, per second": handling,
        "with a handler, times a job an event": round(handling / usual, 1),
        "with a change handler, events per second": changing,
        "with changes forwarded, events per second": forwarding,
        "each round, in that order": list(map(str, rounds)),
        "a handler that waits 50 ms, per second, by workers": {
            workers: rate(round(1000 * workers * scale), "time.sleep(0.05)", workers) for workers in (1, 2, 4)
        },
    }
