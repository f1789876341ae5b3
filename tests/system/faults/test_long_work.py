"""Long work goes on from where it was after everything that it runs on has been killed."""

import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.actions.reprocessing import control, selecting
from ingest.models.events import Event, Rebuild
from ingest.models.payments import Payment
from ingest.models.reprocessings import Reprocessing, Stage
from ingest.models.runs import Run
from tests.harness.waiting import wait_for
from tests.system.faults.traffic import Traffic


def crash(installation):
    for child in (installation.worker, installation.postgresql, installation.redis):
        child.kill()
    connection.close()
    installation.postgresql.start_and_wait()
    installation.redis.start_and_wait()


def test_a_restart_in_the_middle_of_a_rebuild(isolated_installation):
    installation, traffic = isolated_installation, Traffic(isolated_installation)
    installation.start()
    with traffic.flowing():
        traffic.wait_for_more(100)
        installation.worker.kill()
        Payment.objects.update(net=F("net") + 1)  # Only a whole rebuild mends every one.
        rebuild = rebuilding.start(Actor.cli(), traffic.source)
        assert rebuilding.step(rebuild, timezone.now(), batch=rebuild.total // 2)
        crash(installation)
        installation.start_worker()
        wait_for("the rebuild", lambda: Rebuild.objects.get().finished_at)
    assert Rebuild.objects.get().done == rebuild.total <= Event.objects.count()
    traffic.audit()


@pytest.mark.long
def test_a_restart_in_the_middle_of_a_reprocessing(isolated_installation):
    installation, traffic = isolated_installation, Traffic(isolated_installation)
    installation.start()
    with traffic.flowing():
        traffic.wait_for_more(150)
    installation.drain()
    total = Run.objects.filter(change=None).update(status="failed")  # Rerun changes would repeat out of order.
    preview = selecting.select_runs(Run.objects.all(), {}, timezone.now())
    control.start(Actor.cli(), preview, "A fix is deployed", timezone.now(), rate=15)
    with traffic.flowing():
        wait_for("the first reruns", lambda: Run.objects.filter(attempts=2, status="succeeded").exists())
        crash(installation)
        assert Run.objects.filter(status="failed").exists()
        installation.start_worker()
        wait_for("the reprocessing", lambda: Reprocessing.objects.get().stage == Stage.FINISHED)
    assert Run.objects.filter(history__number__gt=1, history__outcome="succeeded", rerun=True).count() == total
    traffic.audit()
