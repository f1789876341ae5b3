import sys
import time

from ingest.worker.supervisor import LONGEST_PAUSE, STEADY, Watch
from recibo.embedded.children import Child
from tests.harness.newcomer import alive
from tests.harness.waiting import wait_for

STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if not os.fork():
    os.setsid()
time.sleep(600)
"""


def pause_after_death(watch, lived):
    watch.child.process.wait()
    now = watch.started_at + lived
    watch.check(now)
    pause = watch.restart_at - now
    dead = watch.child.process
    watch.check(now + pause / 2)
    assert watch.child.process is dead
    watch.check(now + pause)
    assert watch.child.process is not dead
    return pause


def test_pauses_grow_while_a_child_keeps_dying_and_shrink_once_it_has_lived(tmp_path):
    child = Child("child", ["false"], tmp_path)
    child.start()
    watch = Watch(child, started_at=0)
    assert [pause_after_death(watch, 1) for _ in range(9)] == [0.25, 0.5, 1, 2, 4, 8, 16, LONGEST_PAUSE, LONGEST_PAUSE]
    assert pause_after_death(watch, STEADY) == 0.25
    child.stop()


def test_a_child_that_will_not_stop_is_killed_with_its_descendants_and_nothing_else(tmp_path):
    child, neighbour = (Child("child", [sys.executable, "-c", STUBBORN], tmp_path / name) for name in "ab")
    for each in (child, neighbour):
        each.start()
        wait_for("the fork", lambda each=each: len(each.family()) == 2)
    family = child.family()
    child.ask_to_stop()
    child.wait_or_kill(time.monotonic() + 0.2)
    wait_for("both to end", lambda: not alive(family))
    assert len(alive(neighbour.family())) == 2
    neighbour.kill()
