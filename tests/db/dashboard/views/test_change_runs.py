"""The pages and the API list of runs of changes, and the figures that link to them."""

import html
import re
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.contrib.postgres.functions import TransactionNow
from django.utils import timezone

from ingest.actions.runs.claiming import claim
from ingest.actions.runs.recording import record
from ingest.models.destinations import Destination
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Handler, Run
from ingest.models.workers import Worker
from tests.db.dashboard.reader import hidden_fields, words
from tests.db.dashboard.routes import token_client_of
from tests.histories import pix, receive
from tests.runs import FAILURE, SUCCESS, advance, make_handler, preview, rerun, start, work

EARLIER = timezone.now() - timedelta(hours=1)
PAYOUT = [pix(f"pix.payout.{step}") for step in ("queued", "processing", "confirmed")]


@pytest.fixture
def wallet(db):
    now = timezone.now()
    Worker.objects.create(name="one", host="here", pid=1, handlers=["wallet"], started_at=now, seen_at=now)
    return make_handler("wallet", retries=2, subject="changes", ordered=True)


def listed(client, address):
    return sorted(run.pk for run in client.get(address).context["page"].rows)


def figures(client, address):
    """Each number on the page that links to runs, with the length of the list that it opens."""
    pattern = r'href="(/runs/\?[^"]+)">(?:<span>[^<]*</span><strong>)?(\d+)[< ]'
    links = {(html.unescape(url), int(number)) for url, number in re.findall(pattern, client.get(address).text)}
    assert [(url, number) for url, number in links if len(listed(client, url)) != number] == []
    return {url.removeprefix("/runs/?"): number for url, number in links}


def fail_once():
    for _ in range(2):  # The second claim holds the runs behind.
        record([(one, FAILURE) for one in claim(["wallet"], [], 8, 8)])
        Run.objects.filter(status="retrying").update(due_at=timezone.now() + timedelta(hours=1))


def test_the_api_lists_runs_of_changes_only_on_request(source, wallet, support):
    make_handler("events")
    [event] = receive(source, pix("pix.charge.paid"))
    change, api = source.changes.get(), token_client_of("operator")
    [released], [new] = (api.get(f"/api/v1/runs{query}").json()["results"] for query in ("", "?of=changes"))
    assert set(released) == {"id", "event_id", "handler", "status", "attempts", "error", "created_at", "finished_at"}
    assert (released["event_id"], new["event_id"], new["change_id"]) == (event.pk, None, change.pk)
    assert api.get("/api/v1/runs?handler=wallet").json()["results"] == []
    assert api.get("/api/v1/runs?of=payments").status_code == 400
    for query in ("", "external_id=order-1", f"payment={event.payment_id}", "source=pix"):
        assert listed(support, f"/runs/?{query}") == sorted([released["id"], new["id"]])
    for query in ("of=changes", "type=payment.settled", f"change={change.pk}"):
        assert listed(support, f"/runs/?{query}") == [new["id"]]


def test_pages_say_what_a_run_waits_for_and_their_figures_equal_their_lists(source, wallet, operator):
    receive(source, *PAYOUT, at=EARLIER, batch=1)
    first, second, third = Run.objects.order_by("pk").values_list("pk", flat=True)
    fail_once()
    assert "Nothing is waiting" not in words(operator.get("/handlers/"))
    receive(source, pix("pix.charge.paid", 2))
    found = figures(operator, "/handlers/")
    assert [found[f"{query}&handler=wallet"] for query in ("waiting=due", "status=retrying", "waiting=held")] == [
        1,
        1,
        2,
    ]
    assert "2 later runs of its payment wait for it" in words(operator.get(f"/runs/{first}/"))
    page = words(operator.get(f"/runs/{third}/"))
    assert f"It waits for run {first} , of the same payment" in page and "-R$" in page.replace("\N{MINUS SIGN}", "-")

    assert "It failed, and will not try again" in words(operator.post(f"/runs/{first}/give-up/", follow=True))
    assert "not waiting to retry" in words(operator.post(f"/runs/{second}/give-up/", follow=True))
    assert figures(operator, "/handlers/")["waiting=due"] == 3


def test_retry_now_is_offered_for_a_run_and_for_its_handler(source, wallet, operator):
    receive(source, pix("pix.charge.paid", 1), pix("pix.charge.paid", 2), at=EARLIER)
    fail_once()
    one = Run.objects.earliest("pk").pk
    assert "Retry now" in words(operator.get(f"/runs/{one}/"))
    operator.post(f"/runs/{one}/retry/", {"attempts": 1})
    assert listed(operator, "/runs/?waiting=due") == [one]
    assert "1 run no longer waits" in words(operator.post(f"/handlers/{wallet.pk}/retry/", follow=True))
    assert len(listed(operator, "/runs/?waiting=due")) == 2


def test_a_reprocessings_counts_follow_its_retries_and_equal_its_lists(source, wallet, operator):
    receive(source, *(pix("pix.charge.paid", number) for number in range(3)))
    Run.objects.update(status="failed", attempts=1, finished_at=EARLIER)
    reprocessing = start()
    mended, *hopeless = rerun(reprocessing, FAILURE)
    page, pk = f"/reprocessings/{reprocessing.pk}/", reprocessing.pk
    assert "Succeeded: 0. Failed again: 3. Still retrying: 3." in words(operator.get(page))

    Run.objects.filter(pk=mended).update(due_at=TransactionNow())
    work(SUCCESS)
    Run.objects.filter(pk__in=hopeless).update(status="failed", finished_at=EARLIER)
    advance(timezone.now())
    rerun(start(preview()))  # What a later reprocessing mends is not this one's success.
    assert "Finished. Succeeded: 1. Failed again: 2." in words(operator.get(page))
    assert figures(operator, page) == {f"succeeded_in={pk}": 1, f"failed_in={pk}": 2}


def test_older_changes_are_previewed_with_their_money(source, operator):
    receive(source, pix("pix.charge.paid", fee_amount=10_000), pix("pix.payout.confirmed", 2))
    wallet = make_handler("wallet", subject="changes")
    page = words(operator.post(f"/handlers/{wallet.pk}/older-events/", follow=True))
    assert re.search(r"net in R\$\s?99.00 .* net out R\$\s?100.00 .* never run on these 2 changes", page)


def test_a_stale_page_does_not_end_a_later_pause(source, wallet, operator):
    receive(source, pix("pix.charge.paid"))
    Run.objects.update(status="failed")
    page = f"/reprocessings/{start().pk}/"
    stale = {"resumed_at": hidden_fields(operator.post(f"{page}pause/", follow=True))["resumed_at"]}
    operator.post(f"{page}resume/", stale)
    assert Reprocessing.objects.get().stage == "running"
    operator.post(f"{page}pause/")
    assert "has paused again" in words(operator.post(f"{page}resume/", stale, follow=True))
    assert Reprocessing.objects.get().stage == "paused"


def test_a_destination_takes_changes_by_default_and_its_forms_are_safe_when_stale(source, admin, settings):
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1")]
    fields = {"name": "erp", "url": "http://127.0.0.1:9/in", "patterns": "*"}  # Nothing is sent.
    fields["subject"] = admin.get("/destinations/new/").context["form"]["subject"].value()
    refused = admin.post("/destinations/new/", fields | {"patterns": "pix.charge.paid"}).text
    assert "No change has the type pix.charge.paid" in refused and fields["url"] in refused
    admin.post("/destinations/new/", fields)
    receive(source, pix("pix.charge.paid"))
    page = f"/destinations/{Destination.objects.get().pk}/"
    assert "payment.settled" in words(admin.get(page)) and Run.objects.get().change

    seen = hidden_fields(admin.get(f"{page}change/"))["seen"]
    admin.post(f"{page}change/", fields | {"seen": seen, "subject": "events"})
    assert Run.objects.get().status == "failed"
    assert "someone changed this" in words(admin.post(f"{page}change/", fields | {"seen": seen, "rate": 3}))
    assert Handler.objects.values_list("subject", "rate").get() == ("events", None)

    in_use = Destination.objects.get().secret
    for _ in range(2):
        admin.post(f"{page}secret/", {"seen": ""})
    assert Destination.objects.get().old_secret == in_use
    assert [admin.post(f"{page}remove/").status_code for _ in range(2)] == [302, 302]
    assert "cannot be reprocessed" in words(admin.get("/runs/failures/"))
