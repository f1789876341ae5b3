from datetime import UTC, datetime

import pytest

from ingest.models.audit import AuditEntry
from ingest.models.runs import Handler, Run
from tests.costs import queries
from tests.histories import make_source, mono, pix, receive

LATE_EVENING = datetime(2026, 3, 2, 2, 30, tzinfo=UTC)  # 23:30 on the first in São Paulo.


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({}, ["batch", "failed", "paid"]),
        ({"sort": "id"}, ["paid", "failed", "batch"]),
        ({"sort": "stored_facts"}, ["batch", "failed", "paid"]),
        ({"type": "pix.charge.paid"}, ["paid"]),
        ({"status": "failed"}, ["failed"]),
        ({"provider_status": "rejected"}, ["failed"]),
        ({"external_id": " order-1 "}, ["paid"]),
        ({"source": "mono"}, ["batch"]),
        ({"since": "2026-03-01", "until": "2026-03-01"}, ["paid"]),
        ({"until": "2026-03-01", "zone": "UTC"}, []),
        ({"to_time": "2026-03-02T02:30:01Z"}, ["paid"]),
    ],
)
def test_filters_and_sorting(source, support, query, found):
    events = {"paid": receive(source, pix("pix.charge.paid"), at=LATE_EVENING)[0]}
    Handler.objects.create(name="notify", patterns=["pix.payout.*"], retries=0, timeout=1)
    [events["failed"]] = receive(source, pix("pix.payout.failed", 2, status="rejected"))
    [events["batch"]] = receive(make_source("mono", "mono"), mono("batch_sent", "bat_1"))
    Run.objects.update(status="failed")
    assert support.get("/events/", query).context["page"].rows == [events[name] for name in found]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"source": "nobody"}, "There is no source with this name."),
        ({"since": "01/02/2026"}, "Write a day as 2026-12-31."),
        ({"until": "9999-12-31"}, "less than or equal to"),
        ({"type": "\0"}, "Null characters"),
        ({"payment": "9" * 30}, "less than or equal to"),
    ],
)
def test_a_bad_filter_says_so_and_shows_no_rows(source, support, query, message):
    receive(source, pix("pix.charge.paid"))
    response = support.get("/events/", query)
    assert message in response.text
    assert response.context["page"].rows == []


def test_htmx_gets_only_the_results_from_the_same_url(source, support):
    receive(source, pix("pix.charge.paid"))
    response = support.get("/events/", headers={"HX-Request": "true"})
    assert response.text.strip().startswith('<div id="results"')
    assert "order-1" in response.text and "HX-Request" in response["Vary"]


def test_the_list_asks_no_more_of_the_database_for_more_rows(source, support):
    receive(source, pix("pix.charge.paid"))
    for_one = len(queries(lambda: support.get("/events/")))
    receive(source, *(pix("pix.charge.paid", number) for number in range(2, 60)))
    assert len(queries(lambda: support.get("/events/"))) == for_one + 1  # The count of the rows beyond the page.


def test_an_event_shows_exact_numbers_its_deliveries_and_its_runs(source, support):
    Handler.objects.create(name="credit-wallet", patterns=["*"], retries=0, timeout=1)
    body = b'{"event_type": "webhook.test", "rate": 1.10, "big": 12345678901234567890123}'
    event, _ = receive(source, body, body)
    page = support.get(f"/events/{event.pk}/").text
    assert all(text in page for text in (">1.10<", "12345678901234567890123", "A duplicate", "credit-wallet"))
    assert all(f'href="/deliveries/{reading.pk}/"' in page for reading in event.readings.all())


def test_revealing_is_audited_and_not_remembered(source, support):
    [event] = receive(source, pix("pix.charge.paid", payer_document="52998224725"))
    assert "52998224725" in support.post(f"/events/{event.pk}/", {"reveal": "1"}).text
    assert "52998224725" not in support.get(f"/events/{event.pk}/").text
    assert AuditEntry.objects.filter(action="event.reveal", actor="support", subject_id=event.pk).count() == 1


def test_a_problem_names_the_field_and_the_keys_that_came(source, support):
    [event] = receive(source, pix("pix.charge.paid", amount="12.50", extra={"valor": 1}))
    page = support.get(f"/events/{event.pk}/").text
    assert "could not be read: amount" in page and "extra.valor" in page


@pytest.mark.parametrize(
    "body", [b"\xff\0 not JSON", b"[]", b"{}", b'{"event_type": "a\\u0000", "\\ud800": "\\udfff"}']
)
def test_an_odd_body_has_a_page(source, support, body):
    [event] = receive(source, body)
    assert support.get(f"/events/{event.pk}/").status_code == 200
    assert support.post(f"/events/{event.pk}/", {"reveal": "1"}).status_code == 200


def test_a_batch_links_to_its_transfers(support):
    batch, inside, outside = receive(
        make_source("mono", "mono"),
        mono("batch_sent", "bat_1"),
        mono("bank_transfer_approved", "trn_1", batch={"id": "bat_1"}),
        mono("bank_transfer_approved", "trn_2", batch={"id": "bat_2"}),
    )
    page = support.get(f"/events/{batch.pk}/").text
    assert f'href="/payments/{inside.payment_id}/"' in page
    assert f'href="/payments/{outside.payment_id}/"' not in page
