import json
import textwrap
from ipaddress import ip_network

import psutil
import pytest

from ingest.actions.waking import wake
from ingest.models.runs import Run
from ingest.models.workers import Worker
from tests.harness.receiver import receiving
from tests.harness.waiting import wait_for
from tests.histories import deliver, make_source

PRELUDE = """
import json, os, signal, subprocess, sys, time
from pathlib import Path
from ingest.handlers import PermanentError, handler

def note(event, what="call", /, **more):
    fields = {"what": what, "at": time.time(), "pid": os.getpid(), "id": event.id, "attempt": event.attempt}
    with open("calls", "a") as calls:
        calls.write(json.dumps({**fields, "order": event.external_id, **more}, default=str) + "\\n")

def wait_until(name):
    while not Path(name).exists():
        time.sleep(0.02)
"""


class Shop:
    """A customer with one source, whose handlers can `note` their calls and `wait_until` the test makes a file."""

    def __init__(self, installation):
        self.installation = installation
        self.source = make_source()

    def start(self, code=None):
        if code is not None:
            self.installation.handlers(PRELUDE + textwrap.dedent(code))
        worker = self.installation.start_worker()
        self.installation.wait_until(worker, "a heartbeat", Worker.objects.filter(pid=worker.process.pid).exists)
        return worker

    def send(self, *bodies):
        for body in bodies:
            deliver(self.source, body)
        wake()

    def calls(self, what="call"):
        path = self.installation.folder / "calls"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [call for call in map(json.loads, lines) if what in (None, call["what"])]

    def await_calls(self, count, what="call"):
        wait_for(f"{count} of {what}", lambda: len(self.calls(what)) >= count)
        return self.calls(what)

    def await_runs(self, count, status="succeeded", **filters):
        runs = Run.objects.filter(status=status, **filters).order_by("id")
        wait_for(f"{count} runs to be {status}", lambda: runs.count() >= count)
        assert runs.count() == count
        return list(runs)

    def release(self, name="go"):
        self.installation.file(name, "")


def outcomes(run):
    return list(run.history.order_by("number").values_list("outcome", flat=True))


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def shop(installation):
    return Shop(installation)


@pytest.fixture
def isolated_shop(isolated_installation):
    return Shop(isolated_installation)


@pytest.fixture
def receiver(shop, settings):
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1")]
    shop.installation.env["RECIBO_FORWARD_NETWORKS"] = "127.0.0.1"
    with receiving() as receiver:
        yield receiver
