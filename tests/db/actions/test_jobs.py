"""What keeps long jobs from running is said plainly, and a job that overruns is stopped."""

import time
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.urls import reverse
from django.utils import timezone
from redis import Redis

from ingest.actions import rebuilding, recovery
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation import uploads
from ingest.models.workers import Worker
from ingest.rules.ledger.headers import Choices
from ingest.worker import jobs
from recibo.management import doctor_checks
from tests.db.dashboard.routes import client_of
from tests.histories import make_source


@pytest.mark.parametrize(
    "url",
    [
        "redis+sentinel://:hunter2@127.0.0.1:26379/main",
        "sentinel://127.0.0.1",
        "127.0.0.1:6379",
        "redis://:hunter2@127.0.0.1:1,127.0.0.1:2",
        "redis://127.0.0.1:1?sentinel=main",
    ],
)
def test_a_url_that_could_never_work_is_refused_with_its_cure(settings, url):
    settings.REDIS_URL = url
    with pytest.raises(ImproperlyConfigured, match=r"REDIS_URL cannot be used.*Sentinel") as refusal:
        jobs.connect()
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(ActionError, match="REDIS_URL cannot be used"):
        doctor_checks.redis(timezone.now())


@pytest.mark.parametrize(
    ("version", "mode", "cause"), [("6.0.16", "standalone", "too old"), ("7.2.0", "cluster", "cluster mode")]
)
def test_the_doctor_names_a_server_on_which_rq_cannot_run(monkeypatch, version, mode, cause):
    monkeypatch.setattr(Redis, "info", lambda *_: {"redis_version": version, "redis_mode": mode})
    with pytest.raises(ActionError, match=cause):
        doctor_checks.redis(timezone.now())


def test_each_jobs_page_says_what_it_waits_for(db):
    source, admin, now = make_source(), client_of("admin"), timezone.now()
    rebuilding.start(Actor.cli(), source)
    recovery.start(Actor.cli(), source, now)
    draft = uploads.upload(Actor.cli(), "books.csv", b"external_id,amount\na,1.00\n", [source], now)
    uploads.start(Actor.cli(), draft, Choices(), (None, None))
    pages = [
        reverse("source", args=[source.pk]),
        reverse("source-rebuild", args=[source.pk]),
        reverse("reconciliation-progress", args=[draft.pk]),
    ]

    def saying(words):
        return [words in admin.get(page).text for page in pages]

    assert all(saying("No worker is running. This waits"))
    Worker.objects.create(name="w", host="h", pid=1, handlers=[], started_at=now, seen_at=now, reaches_redis=False)
    assert all(saying("No worker can reach Redis. This waits"))
    Worker.objects.update(reaches_redis=True, probed_at=now - timedelta(minutes=1))
    assert all(saying("Redis answers, but runs no jobs"))
    Worker.objects.update(probed_at=now)
    assert not any(saying("This waits"))


@pytest.mark.slow
@pytest.mark.timeout(method="thread", timeout=60)  # The usual method needs SIGALRM too.
def test_a_step_cannot_mistake_its_time_out_for_a_fault_of_its_row():
    with pytest.raises(jobs.TimedOut), jobs.QueueWorker.death_penalty_class(1), suppress(Exception):
        time.sleep(30)
