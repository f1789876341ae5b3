"""The attention checks, with real workers and a real web server."""

import pytest
from redis import Redis

from ingest.models.attention import Item, LastCheck
from tests.harness.waiting import wait_for


def live():
    return list(Item.objects.live().values_list("kind", flat=True))


@pytest.mark.timeout(400)
def test_checks_resume_after_redis_is_emptied_and_a_killed_worker_is_noticed(installation):
    installation.start()
    installation.add_source("konta")
    wait_for("a first check", LastCheck.objects.exists, 90)
    with Redis.from_url(installation.env["REDIS_URL"]) as redis:
        redis.flushall()
    assert installation.send("konta", b"junk") == 200
    wait_for("an item", lambda: live() == ["unreadable"], 90)

    installation.worker.kill()
    wait_for("the web server to notice", lambda: "no_worker" in live(), 150)
