from types import SimpleNamespace

import pytest
from django.db import OperationalError
from django.utils import timezone

from ingest.actions import inbox, pacing, rebuilding
from ingest.actions.audit import Actor
from ingest.models.deliveries import Unread
from tests.histories import deliver_all, make_source, receive
from tests.ledgers import paid

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(pacing, "_sizes", {})
    monkeypatch.setattr(pacing, "_resting_until", {})
    return clock


def time_out_above(most, monkeypatch):
    def project(source, arrivals, *more, project=inbox.projection.project):
        if len(arrivals) > most:
            raise OperationalError("canceling statement due to statement timeout")
        return project(source, arrivals, *more)

    monkeypatch.setattr(inbox.projection, "project", project)


def until_done(step):
    for _ in range(30):
        try:
            if not step():
                return
        except OperationalError:
            continue
    raise AssertionError("It goes on for ever.")


def test_a_batch_that_times_out_shrinks_until_it_gets_through(monkeypatch):
    source = make_source()
    deliver_all(source, list(map(paid, range(12))))
    time_out_above(4, monkeypatch)
    until_done(lambda: inbox.read_unread(timezone.now()))
    assert source.payments.count() == 12 and not source.events.exclude(problem=None)


def test_so_does_a_rebuilds(monkeypatch):
    receive(source := make_source(), *map(paid, range(12)))
    started = rebuilding.start(Actor.cli(), source)
    time_out_above(4, monkeypatch)
    until_done(lambda: rebuilding.step(started, timezone.now()))
    assert (started.done, started.skipped) == (12, 0)


def test_slow_batches_shrink_only_so_far_and_quick_ones_grow_back(clock):
    sizes = []
    for seconds in [10] * 5 + [0.1] * 5:
        with pacing.sized(1, 500) as size:
            sizes.append(size)
            clock.now += seconds
    assert sizes == [500, 250, 125, 62, 50, 50, 100, 200, 400, 500]


def test_after_a_long_turn_the_other_sources_go_first_for_as_long(clock):
    slow, quick = make_source("slow"), make_source("quick")
    deliver_all(slow, list(map(paid, range(3))))
    deliver_all(quick, list(map(paid, range(2))))
    with pacing.sized(slow.pk, 1):
        clock.now += 3
    left = []
    while inbox.read_unread(timezone.now(), 1):
        left.append([Unread.objects.filter(source=one).count() for one in (slow, quick)])
    assert left == [[3, 1], [3, 0], [2, 0], [1, 0], [0, 0]]
    clock.now += 3
    assert not pacing.is_resting(slow.pk)
