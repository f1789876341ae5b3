"""Real processes under load. Whatever is killed is started again, as a service manager would; nothing else is helped.

`pytest tests/system/faults -k drawn --faults 300 --fault-seed 7` draws that many faults.
"""

import time
from contextlib import suppress
from random import Random

import psutil
import pytest

from ingest.models.workers import Worker
from tests.harness.waiting import free_port, wait_for
from tests.system.faults.traffic import Traffic


def kill_web(installation, traffic):
    installation.web.kill()
    installation.start_web()


def kill_worker(installation, traffic):
    installation.worker.kill()
    installation.start_worker()


def kill_a_process_of_the_worker(installation, traffic):
    descendants = wait_for("the worker's processes", lambda: installation.worker.family()[1:])
    with suppress(psutil.NoSuchProcess):
        traffic.dice.choice(descendants).kill()


def kill_postgresql(installation, traffic):
    installation.postgresql.kill()
    assert traffic.next_answers() == {503}
    assert installation.http.get("/healthz").status_code == 503
    installation.postgresql.start_and_wait()


def freeze_postgresql(installation, traffic):
    with installation.frozen(installation.postgresql):
        assert traffic.next_answers(1) == {503}


def stop_redis(installation, traffic):
    installation.redis.kill()
    assert traffic.next_answers(40) == {200}
    installation.redis.start_and_wait()  # Empty.


def freeze_redis(installation, traffic):
    with installation.frozen(installation.redis):
        time.sleep(3)  # Longer than the worker waits for it.
        assert traffic.next_answers() == {200}


FAULTS = [
    *(kill_web, kill_worker, kill_a_process_of_the_worker),
    *(kill_postgresql, freeze_postgresql, stop_redis, freeze_redis),
]


@pytest.mark.timeout(0)  # Every wait has a limit of its own.
def test_drawn_faults_lose_nothing(isolated_installation, request):
    installation, seed = isolated_installation, request.config.getoption("--fault-seed", 1)
    dice, count = Random(seed), request.config.getoption("--faults", 0)
    faults = dice.choices(FAULTS, k=count) if count else dice.sample(FAULTS, len(FAULTS))
    traffic = Traffic(installation, seed, pause=0.2 if count else 0.05)
    installation.start()
    with traffic.flowing():
        for fault in faults:
            traffic.wait_for_more()
            fault(installation, traffic)
        traffic.wait_for_more()
    traffic.audit()
    print(f"{len(faults)} faults, {len(traffic.acknowledged)} deliveries acknowledged")


def test_two_web_servers_and_three_workers_of_which_some_die_for_good(installation):
    traffic, port = Traffic(installation, pause=0.02), free_port()
    doomed = [installation.start_worker(), installation.start_web(port)]
    installation.start_worker()
    installation.start()
    wait_for("three workers", lambda: Worker.objects.count() == 3)
    traffic.urls.append(f"http://127.0.0.1:{port}")
    with traffic.flowing():
        for child in doomed:
            traffic.wait_for_more(200)
            child.kill()
        traffic.wait_for_more()
    traffic.audit()
