"""Workers whose code gives one handler different patterns."""

from django.utils import timezone

from ingest import handlers
from ingest.actions import workers
from ingest.actions.runs.registry import register
from ingest.models.runs import Handler
from ingest.models.workers import SILENCE, Worker
from ingest.rules.handling import Definition
from ingest.worker.attempts import OTHER_PATTERNS, attempt
from tests.histories import make_source, pix, receive
from tests.runs import claim_due


def start(name, *patterns):
    register([Definition("books", patterns, 0, 30)])
    worker = Worker(name=name, host=name, pid=1, handlers=["books"], patterns={"books": ["events", patterns]})
    workers.sign_on(worker, timezone.now())
    return worker


def registered():
    return set(Handler.objects.get().patterns)


def test_a_handler_has_the_patterns_of_every_live_worker(db):
    new = start("new", "pix.charge.*", "pix.payout.*")
    old = start("old", "pix.charge.*", "pix.refund.*")
    assert registered() == {"pix.charge.*", "pix.payout.*", "pix.refund.*"}

    register([Definition("books", ("pix.charge.*",), 0, 30)])  # As a worker of 0.1.0 does when it starts.
    workers.beat(old, timezone.now())
    assert registered() == {"pix.charge.*", "pix.payout.*", "pix.refund.*"}

    workers.beat(new, timezone.now() + SILENCE)
    assert registered() == {"pix.charge.*", "pix.payout.*"}


def test_code_is_not_given_a_type_that_only_other_code_asked_for(db, monkeypatch):
    monkeypatch.setattr(handlers, "_registry", {})
    handlers.handler("pix.charge.*", name="books")((given := []).append)
    start("new", "pix.*")
    start("old", "pix.charge.*")
    receive(make_source(), pix("pix.charge.paid", 1), pix("pix.payout.confirmed", 2))
    results = sorted((result.outcome, result.error or "") for result in map(attempt, claim_due()))
    assert results == [("interrupted", OTHER_PATTERNS), ("succeeded", "")]
    assert [event.type for event in given] == ["pix.charge.paid"]
