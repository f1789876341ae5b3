"""One child, without a worker around it."""

import os
import signal
from types import SimpleNamespace

import pytest
from django.core.exceptions import ImproperlyConfigured

from ingest.actions.runs.recording import UNBEGUN
from ingest.worker import children
from tests.harness.waiting import wait_for
from tests.system.worker.conftest import is_dead

CLAIM, NEXT = (SimpleNamespace(run_id=number, timeout=600) for number in (1, 2))


@pytest.fixture
def child():
    child = children.Child()
    wait_for("its import", lambda: child.greet() or child.ready)
    yield child
    child.kill()


def test_a_claim_given_to_a_dead_child_is_not_its_runs_crash(child):
    os.kill(child.process.pid, signal.SIGKILL)
    wait_for("its death", lambda: not child.ready)
    child.start([CLAIM, NEXT])
    assert wait_for("the result", child.collect) == [(CLAIM, UNBEGUN), (NEXT, None)]


def test_nor_is_one_that_it_died_without_reading(child):
    os.kill(child.process.pid, signal.SIGSTOP)
    os.waitpid(child.process.pid, os.WUNTRACED)
    child.start([CLAIM])
    os.kill(child.process.pid, signal.SIGKILL)
    assert wait_for("the result", child.collect) == [(CLAIM, UNBEGUN)]
    assert is_dead(child.process.pid)


def test_an_import_that_hangs_is_given_up(settings, tmp_path, monkeypatch):
    (tmp_path / "hanging.py").write_text("import time; time.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(children, "IMPORT_TIMEOUT", 0.2)
    settings.RECIBO_HANDLERS = ["hanging"]
    with pytest.raises(ImproperlyConfigured, match="took over"):
        children.discover()
