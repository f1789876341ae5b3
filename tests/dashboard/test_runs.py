import html
import re
from dataclasses import replace

import pytest
from django.utils import timezone

from ingest.actions import failures
from ingest.actions.reprocessing import advance
from ingest.models.people import User
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Handler, Run
from ingest.models.workers import Worker
from tests.histories import make_source, pix, receive
from tests.runs import FAILURE, SUCCESS, fail_payouts, make_handler, rerun, start, work


@pytest.fixture
def source(db):
    make_handler()
    return make_source()


@pytest.fixture
def operator(client, db):
    client.force_login(User.objects.create(username="ana", role="operator"))
    return client


def text(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def listed(client, query):
    return sorted(run.pk for run in client.get(f"/runs/?{query}").context["page"].rows)


def selected():
    return sorted(Reprocessing.objects.latest("id").selected.values_list("run", flat=True))


def test_a_group_links_to_its_runs_and_reprocesses_them(operator, source):
    down = sorted(fail_payouts(source, 3))
    fail_payouts(source, 1, first=3, result=replace(FAILURE, error="KeyError: 'a&b'"))
    group = failures.groups()[0]
    assert "Traceback: in credit" in text(operator.get("/runs/failures/"))
    assert listed(operator, group.query) == down
    page = text(operator.post(f"/reprocessings/select/?{group.query}", {"all": ""}, follow=True))
    assert selected() == down
    assert "Money out R$300.00" in page
    assert "No worker is running" in page


def test_ticked_rows_are_the_selection_and_no_ticks_is_not_all(operator, source):
    first, *_ = fail_payouts(source, 3)
    operator.post("/reprocessings/select/", {"run": ["x", "9" * 40]})
    operator.post("/reprocessings/select/?handler=misspelt", {"all": ""})
    assert not Reprocessing.objects.exists()
    operator.post("/reprocessings/select/", {"run": [first]})
    assert selected() == [first]


def test_succeeded_runs_come_with_a_warning(operator, source):
    ids = fail_payouts(source, 2, result=SUCCESS)
    assert "nothing to reprocess" in text(operator.post("/reprocessings/select/", {"run": ids}, follow=True))
    page = operator.post("/reprocessings/select/?status=succeeded", {"run": ids}, follow=True)
    assert "2 runs have already succeeded" in text(page)


def test_a_trial_is_started_watched_and_resumed(operator, source):
    fail_payouts(source, 12)
    url = operator.post("/reprocessings/select/", {"all": ""}).url
    assert "This field is required" in text(operator.post(f"{url}start/", {"reason": " "}))
    assert "Running: 0 of 12" in text(operator.post(f"{url}start/", {"reason": "fixed", "trial": ""}, follow=True))
    advance(timezone.now())
    work(SUCCESS)
    assert "every 1s" in operator.get(url, headers={"HX-Request": "true"}).text
    trial = Reprocessing.objects.get()
    rerun(trial)
    assert "The trial is over. Succeeded: 10" in text(operator.get(url))
    operator.post(f"{url}resume/", {"rate": ""})
    again = sorted(rerun(trial, FAILURE))
    assert "Finished. Succeeded: 10. Failed again: 2." in text(operator.get(url))
    assert "every 1s" not in operator.get(url).text
    assert listed(operator, f"failed_in={trial.pk}") == again
    assert "Finished fixed 12 10 2 ana" in text(operator.get("/reprocessings/"))


def test_a_run_shows_every_attempt_and_its_keys(operator, source):
    [pk] = fail_payouts(source, 1)
    rerun(start())
    run, page = Run.objects.get(), text(operator.get(f"/runs/{pk}/"))
    for words in ("succeeded at attempt 2", "1. Failed", "Traceback: in credit", str(run.event.movement_key)):
        assert words in page
    assert run.event.idempotency_key("credit") in page


def test_errors_are_masked_and_stay_text(operator, source):
    leak = "no wallet for <b>529.982.247-25</b>"
    [pk] = fail_payouts(source, 1, result=replace(FAILURE, error=leak, traceback=leak, answer=leak))
    for path in ("/runs/", "/runs/failures/", f"/runs/{pk}/"):
        page = operator.get(path).text
        assert "no wallet for &lt;b&gt;" in page
        assert "529.982.247" not in page


def test_marking_covers_only_the_runs_that_were_counted(operator, source):
    counted = sorted(fail_payouts(source, 2))
    asking = operator.post("/runs/mark/?status=failed", {"all": ""})
    assert "2 failed runs will stay out" in text(asking)
    [later] = fail_payouts(source, 1, first=2)
    Run.objects.filter(pk=later).update(finished_at=timezone.now())
    answer = {"all": "", "reason": "by hand", "counted_at": asking.context["form"]["counted_at"].value()}
    operator.post("/runs/mark/?status=failed", answer)
    assert (listed(operator, "handled=yes"), listed(operator, "handled=no")) == (counted, [later])
    operator.post("/runs/unmark/", {**answer, "reason": "a mistake"})
    assert listed(operator, "handled=yes") == []


def test_the_list_asks_no_query_per_row(operator, source, django_assert_max_num_queries):
    fail_payouts(source, 40)
    with django_assert_max_num_queries(12):
        operator.get("/runs/")


def test_the_panel_shows_workers_queues_and_backlog_without_redis(operator, source, settings):
    settings.REDIS_URL = "unix:///dev/null"
    receive(source, pix("pix.payout.confirmed"))
    page = text(operator.get("/handlers/"))
    assert "No worker is running" in page
    assert "Runs due 1" in page
    queue = {"name": "inbox", "pid": 4321, "state": "busy", "waiting": 3, "jobs_done": 70}
    times = {"started_at": timezone.now(), "seen_at": timezone.now()}
    Worker.objects.create(name="w", host="h", pid=1, handlers=["credit"], queues=[queue], reaches_redis=False, **times)
    page = text(operator.get("/handlers/"))
    assert "No worker can reach Redis" in page
    assert "inbox Busy 4321 3 70" in page


def test_a_handler_is_paused_resumed_and_retired(operator, source):
    pk = Handler.objects.get().pk
    for verb, status in {"pause": "Paused", "resume": "No worker has it", "retire": "Retired"}.items():
        assert f"credit * {status}" in text(operator.post(f"/handlers/{pk}/{verb}/", follow=True))


def test_older_events_can_be_narrowed_to_a_source(operator):
    for name in ("one", "two"):
        receive(make_source(name), pix("pix.payout.confirmed"))
    path = f"/handlers/{make_handler().pk}/older-events/"
    assert "Run credit on older events" in text(operator.get(path))
    assert "never run on this 1 event" in text(operator.post(path, {"source": "two"}, follow=True))
    assert Reprocessing.objects.get().selected.get().event.source.name == "two"
