import re
from ipaddress import ip_network

import pytest
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook

from ingest.models.audit import AuditEntry
from ingest.models.destinations import Destination
from ingest.models.runs import Handler, Run
from ingest.models.workers import Worker
from tests.db.dashboard.routes import client_of
from tests.harness.receiver import receiving
from tests.histories import make_source, pix, receive


@pytest.fixture
def admin(db, settings):
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1")]
    return client_of("admin")


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def fields(receiver):
    return {"name": "erp", "url": f" {receiver.url}/in?key=t0ken ", "patterns": '"pix.payout.*",\r\npix.charge.payed'}


def secret_in(response):
    return re.search(r"whsec_[\w+/=]+", response.text)[0]


def test_the_secret_is_shown_once_is_stored_encrypted_and_signs_the_test(admin, receiver, fields):
    secret = secret_in(admin.post("/destinations/new/", {**fields, "rate": "2.5"}))
    destination = Destination.objects.get()
    path = f"/destinations/{destination.pk}/"
    assert (destination.handler.patterns, destination.handler.rate) == (["pix.payout.*", "pix.charge.payed"], 2.5)
    assert "matches pix.charge.payed. Check the spelling." in admin.get(path).text

    receiver.answers = [(500, {}, b"<script>boom</script>")]
    failed = admin.post(f"{path}test/").text
    assert "HTTP 500" in failed and "&lt;script&gt;boom" in failed
    assert "received, with HTTP 200" in client_of("operator").post(f"{path}test/").text
    assert Webhook(secret).verify(receiver.requests[1].body, receiver.requests[1].headers)["movement_key"] is None

    newer = secret_in(admin.post(f"{path}secret/"))
    with connection.cursor() as cursor:
        cursor.execute("SELECT stored::text FROM ingest_destination AS stored")
        [stored] = cursor.fetchone()
    seen = stored + str(list(AuditEntry.objects.values())) + admin.get(path).text + admin.get("/destinations/").text
    assert newer != secret and not any(hidden in seen for hidden in (secret, newer, "t0ken"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"url": "erp.example.com/in"}, "Write a whole URL"),
        ({"url": "ftp://127.0.0.1/"}, "Write a whole URL"),
        ({"url": "http://127.0.0.1:99999/"}, "Write a whole URL"),
        ({"url": "http://[127"}, "Write a whole URL"),
        ({"name": "my erp"}, "with no spaces"),
        ({"name": "taken"}, "already a destination"),
        ({"patterns": " , "}, "at least one type"),
        ({"rate": "0"}, "greater than or equal to 0.01"),
    ],
)
def test_a_destination_that_cannot_be_added_says_why_and_keeps_the_form(admin, fields, change, said):
    admin.post("/destinations/new/", {**fields, "name": "taken", "patterns": "*"})
    page = admin.post("/destinations/new/", fields | change).text
    assert said in page and f'value="{(fields | change)["name"]}"' in page
    assert Handler.objects.get().patterns == ["*"]


def test_a_private_address_is_refused_unless_the_installation_allows_it(admin, fields, settings):
    settings.RECIBO_FORWARD_NETWORKS = []
    assert "127.0.0.1 is not a public address" in admin.post("/destinations/new/", fields).text
    assert not Handler.objects.exists()


def test_a_destination_is_changed_removed_and_added_again(admin, fields):
    source = make_source()
    admin.post("/destinations/new/", fields)
    path = f"/destinations/{Destination.objects.get().pk}/"
    admin.post(f"{path}change/", {**fields, "patterns": "pix.charge.*"})
    receive(source, pix("pix.payout.queued", 1), pix("pix.charge.paid", 2))
    assert Run.objects.get().event.type == "pix.charge.paid"
    assert "pix.charge.paid" in client_of("support").get(path).text

    admin.post(f"{path}remove/")
    receive(source, pix("pix.charge.paid", 3))
    assert (Run.objects.get().status, Destination.objects.count()) == ("failed", 0)
    admin.post("/destinations/new/", fields)
    assert Destination.objects.get().handler == Run.objects.get().handler
    actions = AuditEntry.objects.order_by("id").values_list("action", flat=True)
    assert list(actions) == [f"destination.{verb}" for verb in ("add", "change", "remove", "add")]


def test_the_pages_say_how_a_destination_is_doing(admin, fields):
    admin.post("/destinations/new/", fields)
    path, now = f"/destinations/{Destination.objects.get().pk}/", timezone.now()
    receive(make_source(), *(pix("pix.payout.queued", number) for number in range(3)))
    assert "no worker is running" in admin.get(path).text
    Worker.objects.create(name="one", host="here", pid=1, handlers=[], started_at=now, seen_at=now.replace(year=2999))
    for status, said, counts in [
        ("pending", "Requests are being sent", (3, 0, 0)),
        ("retrying", "Some requests are failing", (0, 3, 0)),
        ("failed", "wait for an operator", (0, 0, 3)),
        ("succeeded", "It is up to date", (0, 0, 0)),
    ]:
        Run.objects.update(status=status)
        assert said in admin.get(path).text
        [row] = admin.get("/destinations/").context["page"].rows
        assert (row.pending, row.retrying, row.failed) == counts
