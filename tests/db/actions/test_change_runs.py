"""Runs of changes: what a handler is given, reprocessing, and the move from events under one name."""

from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from ingest import handlers
from ingest.actions import failures
from ingest.actions.reprocessing import selecting
from ingest.actions.runs import handlers_wanting
from ingest.actions.runs.recording import STOPPED, record
from ingest.actions.runs.registry import HANDED_OVER, MOVED, register
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.runs import Handler, Run
from ingest.worker.attempts import attempt
from tests.histories import make_source, pix, receive
from tests.runs import FAILURE, SUCCESS, advance, claim_due, make_handler, preview, rerun, start, work

PAID = pix("pix.charge.paid", fee_amount=10_000)
REFUND = pix("pix.payout.returned", amount=300_000, return_e2e_id="D1")


@pytest.fixture
def source(db):
    return make_source()


@pytest.fixture
def deploy(monkeypatch):
    """Gives this process a `wallet`, and registers it as a starting worker would. Returns what it is given."""

    def deploy(decorator, registers=True):
        monkeypatch.setattr(handlers, "_registry", {})
        decorator("*", name="wallet", retries=0)((given := []).append)
        if registers:
            register(definition for definition, _ in handlers._registry.values())
        return given

    return deploy


def attempt_all():
    while claims := claim_due():
        record([(one, attempt(one)) for one in claims])


def test_each_kind_of_handler_gets_only_its_own_kind(source):
    make_handler("events")
    make_handler("all", subject="changes")
    make_handler("returns", ["payment.returned"], subject="changes")
    receive(source, PAID, REFUND)
    assert sorted((run.handler.name, run.subject.type) for run in Run.objects.all()) == [
        ("all", "payment.returned"),
        ("all", "payment.settled"),
        ("events", "pix.charge.paid"),
        ("events", "pix.payout.returned"),
        ("returns", "payment.returned"),
    ]
    assert [one.name for one in handlers_wanting(["payment.corrected"])] == ["all"]
    work(FAILURE)
    assert Event.objects.in_status("failed").count() == 2


def test_a_change_is_given_as_it_was_with_the_same_keys_in_a_rerun(source, deploy):
    given = deploy(handlers.on_change)
    paid, _ = receive(source, PAID, REFUND, batch=1)
    attempt_all()
    start(preview(status="succeeded"))
    advance(timezone.now())
    attempt_all()
    settled, returned, again, _ = given
    assert (settled.key, settled.source, settled.external_id) == (str(paid.movement_key), "pix", "order-1")
    assert [(str(one.net), one.payment.state) for one in (settled, returned)] == [
        ("99.00", "settled"),
        ("-30.00", "partially_returned"),
    ]
    assert vars(again) == vars(settled) | {"attempt": 2} and settled.idempotency_key != returned.idempotency_key


def test_failed_changes_are_grouped_and_their_preview_counts_each_changes_money_once(source):
    for name in ("wallet", "books"):
        make_handler(name, subject="changes")
    receive(source, PAID, REFUND, pix("pix.payout.failed", 2))
    failed = work(FAILURE)
    assert [(group.count, group.rerunnable) for group in failures.groups()] == [(3, 3), (3, 3)]
    first, second = preview(), preview()
    assert [(way, Decimal(total)) for _, way, total in first.preview["changes_money"]] == [("in", 99), ("out", 30)]
    assert (first.total, first.preview["money"]) == (6, [])
    assert start(first) == start(second) == first
    assert preview().preview["left_out"] == {"taken": 6}
    assert sorted(rerun(first)) == sorted(failed) and first.succeeded == 6


def test_older_changes_run_only_on_request_those_of_the_upgrade_included(source, deploy):
    receive(source, PAID)
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # Lifts the trigger, to stand in for an upgrade.
        Change.objects.update(origin="migration")
    receive(source, REFUND)
    given = deploy(handlers.on_change)
    receive(source, pix("pix.charge.paid", 2))
    attempt_all()
    older = selecting.select_older(Handler.objects.get(), Change.objects.all(), {}, timezone.now())
    assert (len(given), older.total, older.preview["migrated"]) == (1, 2, 1)
    ran = rerun(start(older), SUCCESS)
    assert [Run.objects.get(pk=pk).change.origin for pk in ran] == ["migration", "webhook"]
    assert selecting.select_older(Handler.objects.get(), Change.objects.all(), {}, timezone.now()).total == 0


def test_a_handler_that_moves_to_changes_loses_no_money_and_is_given_no_event(source, deploy):
    events = deploy(handlers.handler)
    receive(source, PAID)
    attempt_all()
    receive(source, pix("pix.charge.paid", 2))
    [failed] = work(FAILURE)
    stale = preview()
    refund, queued = receive(source, REFUND, pix("pix.payout.queued", 3))

    changes = deploy(handlers.on_change)
    [payout] = receive(source, pix("pix.payout.confirmed", 3))
    start(stale)
    advance(timezone.now())
    attempt_all()
    assert (len(events), Run.objects.get(pk=failed).attempts, stale.selected.get().turn) == (1, 1, "skipped")
    assert {one.key: one.net for one in changes} == {str(refund.movement_key): -30, str(payout.movement_key): -100}
    assert (refund.runs.get().error, bool(refund.runs.get().handled_at)) == (HANDED_OVER, True)
    assert (queued.runs.get().error, queued.runs.get().handled_at) == (MOVED["changes"], None)
    assert (preview().total, preview().preview["left_out"]["moved"]) == (0, 2)
    assert [group.rerunnable for group in failures.groups()] == [0, 0]


def test_neither_code_is_given_the_others_run_while_both_are_deployed(source, deploy):
    deploy(handlers.handler)
    receive(source, PAID)
    [begun] = claim_due()
    new = deploy(handlers.on_change)
    record([(begun, STOPPED)])
    attempt_all()
    assert (new, Run.objects.values_list("status", "error").get()) == ([], ("failed", MOVED["changes"]))

    receive(source, REFUND)
    old = deploy(handlers.handler, registers=False)
    attempt_all()
    assert (old, Run.objects.values_list("status", "retries_used").get(event=None)) == ([], ("retrying", 0))
