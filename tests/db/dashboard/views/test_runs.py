import html
import re
from dataclasses import replace

import pytest
from django.db import connection
from django.utils import timezone

from ingest.actions import failures
from ingest.models.people import User
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Handler, Run
from ingest.models.workers import Worker
from tests.costs import rows_read_so_far
from tests.histories import make_source, pix, receive
from tests.jobs import advance_reprocessings as advance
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


def test_a_trial_that_fails_says_why_and_shows_above_the_failures(operator, source):
    fail_payouts(source, 12)
    assert "12 runs have failed. There is 1 cause." in text(operator.get("/runs/"))
    trial = start(trial=True)
    rerun(trial, replace(FAILURE, error="KeyError: 'wallet'"))
    page = text(operator.get(f"/reprocessings/{trial.pk}/"))
    assert "Why they failed again Cause Runs KeyError: 'wallet' 10" in page
    for path in ("/runs/", "/runs/failures/"):
        page = text(operator.get(path))
        assert f"Reprocessing {trial.pk}, by ana · The trial is over." in page
        assert "12 runs have failed. There are 2 causes." in page


def test_an_unfinished_runs_page_reloads_only_once_the_run_has_moved_on(operator, source):
    receive(source, pix("pix.payout.confirmed"))
    path = f"/runs/{Run.objects.get().pk}/"
    [poll] = re.findall(r'hx-get="(\?seen=.*?)"', operator.get(path).text)
    assert "HX-Refresh" not in operator.get(path + poll, headers={"HX-Request": "true"})
    work(SUCCESS)
    assert "HX-Refresh" in operator.get(path + poll, headers={"HX-Request": "true"})
    assert "?seen=" not in operator.get(path).text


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
    operator.post("/runs/unmark/", {**answer, "reason": "counted before they were marked"})
    assert listed(operator, "handled=yes") == counted
    operator.post("/runs/unmark/", {**answer, "reason": "a mistake", "counted_at": timezone.now().isoformat()})
    assert listed(operator, "handled=yes") == []


def test_the_list_asks_no_query_per_row(operator, source, django_assert_max_num_queries):
    fail_payouts(source, 40)
    with django_assert_max_num_queries(12):
        operator.get("/runs/")


@pytest.mark.usefixtures("new_tables")
def test_no_page_or_preview_reads_the_runs_that_succeeded_long_ago(operator, source, monkeypatch):
    monkeypatch.setattr("ingest.actions.reprocessing.selecting.MOST_COUNTED", 100)
    monkeypatch.setattr("dashboard.reprocessings.text.MOST_COUNTED", 100)
    failed, *_ = fail_payouts(source, 3)
    retired = make_source("retired")  # The older half is its.
    with connection.cursor() as cursor:
        cursor.execute(f"""
            WITH old AS (
                INSERT INTO ingest_event (
                    source_id, delivery_id, received_at, fingerprint, type, known, stored_facts, external_id
                )
                SELECT CASE WHEN n > 10000 THEN {retired.pk} ELSE source_id END, delivery_id,
                       received_at - n * interval '1 s', gen_random_uuid(), type, true, '{{}}', n
                FROM (SELECT * FROM ingest_event LIMIT 1) AS one, generate_series(1, 20000) AS n
                RETURNING id, source_id, received_at
            )
            INSERT INTO ingest_run (event_id, handler_id, source_id, status, created_at)
            SELECT old.id, handler.id, source_id, 'succeeded', received_at FROM old, ingest_handler AS handler;
            ANALYZE ingest_run, ingest_event;
            -- The worker's statements switch plans off until the transaction ends, and here that is the test's.
            SELECT set_config(name, reset_val, true) FROM pg_settings WHERE name LIKE 'enable%'""")
    [group] = failures.groups()
    filters = ["", group.query, f"cause={group.key}", "status=succeeded", "status=pending", "handler=credit"]
    filters += ["source=pix", "source=retired", "external_id=order-1", "handled=yes", "handled=no", "sort=created_at"]
    paths = ["/runs/failures/", "/handlers/", f"/runs/{failed}/", *(f"/runs/?{query}" for query in filters)]
    read, tables = {}, ["ingest_run", "ingest_event"]
    for path in paths:
        before = rows_read_so_far(*tables)
        text(operator.get(path))
        read[path] = rows_read_so_far(*tables) - before
    before = rows_read_so_far(*tables)
    assert "Already succeeded Over 100" in text(operator.post("/reprocessings/select/", {"all": ""}, follow=True))
    read["preview"] = rows_read_so_far(*tables) - before
    assert read["/runs/?"] >= 50
    assert {path: count for path, count in read.items() if count > 1000} == {}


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
    Worker.objects.update(reaches_redis=True)
    work(SUCCESS)
    assert "Nothing is waiting" in text(operator.get("/handlers/"))
    assert "credit is paused" in text(operator.post(f"/handlers/{Handler.objects.get().pk}/pause/", follow=True))


def test_a_handler_is_paused_resumed_and_retired(operator, source):
    pk = Handler.objects.get().pk
    for verb, status in {"pause": "Paused", "resume": "No worker has it", "retire": "Retired"}.items():
        assert f"credit Events: * {status}" in text(operator.post(f"/handlers/{pk}/{verb}/", follow=True))


def test_older_events_can_be_narrowed_to_a_source(operator):
    for name in ("one", "two"):
        receive(make_source(name), pix("pix.payout.confirmed"))
    path = f"/handlers/{make_handler().pk}/older-events/"
    assert "Run credit on older events" in text(operator.get(path))
    assert "never run on this 1 event" in text(operator.post(path, {"source": "two"}, follow=True))
    assert Reprocessing.objects.get().selected.get().event.source.name == "two"
