from dataclasses import replace

import pytest
from django.utils import timezone

from ingest.actions import failures, handler_admin
from ingest.actions.errors import ActionError
from ingest.models.audit import AuditEntry
from ingest.models.events import Event
from ingest.models.runs import Run
from ingest.models.workers import Worker
from tests.histories import make_source, pix, receive
from tests.runs import FAILURE, OPERATOR, SUCCESS, fail_payouts, make_handler, preview

pytestmark = pytest.mark.django_db


def test_failures_are_grouped_by_handler_and_cause():
    source = make_source()
    make_handler()
    fail_payouts(source, 3, result=replace(FAILURE, error="no wallet 1", cause="no wallet …"))
    latest = fail_payouts(source, 2, first=3, result=replace(FAILURE, error="no wallet 2", cause="no wallet …"))
    fail_payouts(source, 4, first=5, result=SUCCESS)
    make_handler("notify")
    fail_payouts(source, 2, first=9)

    groups = failures.groups()

    assert [(group.handler_name, group.cause, group.count) for group in groups[:1]] == [("credit", "no wallet …", 5)]
    assert {(group.handler_name, group.count) for group in groups[1:]} == {("credit", 2), ("notify", 2)}
    assert groups[0].example_id == max(latest)


def test_only_failed_runs_are_marked_and_the_mark_can_be_removed():
    source = make_source()
    make_handler()
    fail_payouts(source, 2)
    fail_payouts(source, 1, first=2, result=SUCCESS)
    assert handler_admin.mark_handled(OPERATOR, Run.objects.all(), {}, "credited by hand", timezone.now()) == 2
    assert (failures.groups(), preview().total, Event.objects.in_status("failed").count()) == ([], 0, 0)
    assert handler_admin.unmark_handled(OPERATOR, Run.objects.all(), {}, "it was not") == 2
    assert preview().total == 2
    assert list(AuditEntry.objects.order_by("id").values_list("action", "reason", "details__runs")) == [
        ("run.mark_handled", "credited by hand", 2),
        ("run.unmark_handled", "it was not", 2),
    ]


def test_a_handler_is_retired_only_once_no_worker_has_it():
    source, handler, now = make_source(), make_handler(), timezone.now()
    receive(source, pix("pix.payout.confirmed"))
    worker = Worker.objects.create(name="w", host="h", pid=1, handlers=["credit"], started_at=now, seen_at=now)
    with pytest.raises(ActionError, match="still has credit"):
        handler_admin.retire_handler(OPERATOR, handler, now)
    worker.delete()
    handler_admin.retire_handler(OPERATOR, handler, now)
    receive(source, pix("pix.payout.confirmed", 2))
    assert list(Run.objects.values_list("status", "error")) == [("failed", handler_admin.RETIRED)]
    assert preview().preview["left_out"] == {"retired": 1}
