import pytest
from django.db import connection

from ingest.actions import paid_many_times
from ingest.models.attention import Item
from ingest.models.audit import AuditEntry
from ingest.models.marks import PaidManyTimes
from ingest.models.payments import Payment
from tests import jobs
from tests.clock import Clock
from tests.costs import most_rows_read
from tests.db.dashboard.routes import client_of
from tests.histories import pix

pytestmark = pytest.mark.django_db


def charges(numbers, external_id="qr"):
    return [pix("pix.charge.paid", number, external_id=external_id) for number in numbers]


def flagged():
    return sorted(Payment.objects.filter(flags__contains=["paid_twice"]).values_list("external_id", flat=True))


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(paid_many_times, "BATCH", 2)
    clock = Clock()
    payouts = [pix("pix.payout.confirmed", number, external_id="out") for number in (8, 9)]
    clock.receive(*charges(range(5)), *charges([5, 6], "order"), *charges([7], "once"), *payouts, batch=3)
    return clock


def finish(clock):
    while jobs.advance("mark", clock.now):
        pass


def test_a_marked_reference_is_not_flagged_until_the_mark_is_withdrawn(clock):
    admin, everything = client_of("admin"), flagged()
    assert everything == ["order"] * 2 + ["out"] * 2 + ["qr"] * 5 and len(clock.check()) == 3
    url = f"/sources/{clock.source.pk}/marks/?payment={Item.objects.get(mark='5').payment_id}"
    assert url in admin.get("/attention/").text and url not in client_of("operator").get("/attention/").text
    for _ in range(2):
        assert admin.post(url, {"reason": "The till's QR code"}).status_code == 302
    assert len(clock.check()) == 2  # Before the job has cleared every flag.
    finish(clock)
    clock.receive(*charges([10, 11]))
    assert flagged() == everything[:4]
    assert AuditEntry.objects.filter(action="source.mark_paid_many_times").count() == 1

    withdraw = f"/sources/{clock.source.pk}/marks/{PaidManyTimes.objects.get().pk}/withdraw/"
    assert withdraw in admin.get(url).text
    for _ in range(2):
        admin.post(withdraw)
        finish(clock)
    assert (flagged(), len(clock.check()), PaidManyTimes.objects.count()) == ([*everything, "qr", "qr"], 3, 0)


def test_marking_a_sources_collections_still_shows_a_payout_that_went_twice(clock):
    admin, url = client_of("admin"), f"/sources/{clock.source.pk}/marks/"
    given = {"kind": "collection", "reason": "Only static codes"}
    for unclear in ({}, {"every_id": "on", "external_id": "qr"}):
        page = admin.post(url, given | unclear).text
        assert "Give one external id" in page and "Only static codes" in page
    admin.post(url, given | {"external_id": "qr"})
    admin.post(url, given | {"every_id": "on"})
    finish(clock)
    assert flagged() == ["out"] * 2
    admin.post(f"{url}{PaidManyTimes.objects.get(external_id='').pk}/withdraw/")
    finish(clock)
    assert flagged() == ["order"] * 2 + ["out"] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("new_tables")
def test_the_check_reads_few_of_a_references_payments_and_notices_one_more():
    clock = Clock()
    clock.receive(*charges(range(1500)))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    assert clock.check() == ["paid_twice"]
    assert most_rows_read(clock.check) < 500
    assert "100+ payments settled" in client_of("support").get("/attention/").text
    Item.objects.update(dismissed_at=clock.now)
    assert clock.check() == []
    clock.receive(*charges([1500]))
    assert clock.check() == ["paid_twice"]
