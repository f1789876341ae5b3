"""Counts, totals and filters of the payments, events and deliveries lists."""

import json

import pytest
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from dashboard.common import lists
from ingest.models.deliveries import Tally
from tests.db.dashboard.arrivals import arrive
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import token_client_of
from tests.histories import pix, receive

LIVE = {"HX-Request": "true"}


@pytest.mark.parametrize("path", ["/events/", "/deliveries/", "/payments/"])
def test_a_list_counts_its_rows_and_a_long_one_when_asked(source, support, monkeypatch, path):
    receive(source, *(pix("pix.charge.paid", number) for number in range(5)))
    assert "5 results" in words(support.get(path))
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    first = support.get(path, headers=LIVE)
    assert "5 results" in words(first)
    assert "5 results" in words(support.get(path, {"cursor": first.context["page"].next}))
    monkeypatch.setattr(lists, "MOST_COUNTED", 3)
    assert "More than 3 results. Count them all" in words(support.get(path))
    assert "5 results" in words(support.get(path, {"count": "all"}))


def test_a_live_update_brings_the_totals_with_the_rows(source, support):
    for number, net in [(1, "R$100.00"), (2, "R$200.00")]:
        receive(source, pix("pix.charge.paid", number))
        update = support.get("/payments/", headers=LIVE)
        assert f"Net {net}" in words(update) and "hx-preserve" not in update.text


def test_a_days_refusals_equal_the_list_that_they_open_and_are_live(source, support):
    hour = arrive(source, secret="wrong").hour
    Tally.objects.create(source=source, hour=hour, verdict="mismatch", deliveries=5, dropped=4)
    [group] = support.get("/deliveries/", headers=LIVE).context["groups"]
    [(day, shown)] = [(day, count) for day, count in group.by_day.items() if count]
    listed = support.get("/deliveries/", {"source": "pix", "verdict": "mismatch", "since": day, "until": day})
    assert (group.total, group.dropped, shown, listed.context["count"]) == (5, 4, 1, 1)


@pytest.mark.parametrize(
    ("query", "types"),
    [
        ("external_id=order-1", "confirmed returned"),
        ("type=pix.payout", "confirmed returned"),
        ("type=PIX.payout.*&source=pix", "confirmed returned"),
        ("type=Pix.Charge.Paid", "paid"),
        ("type=pix.pay", ""),
        ("provider_status=Settled", "confirmed paid"),
        ("provider_status=Settled&type=pix.charge", "paid"),
    ],
)
def test_events_are_found_by_what_people_type(source, support, query, types):
    receive(
        source,
        pix("pix.payout.confirmed", status="settled"),
        pix("pix.payout.returned", amount=100),
        pix("pix.charge.paid", 2, status="SETTLED"),
    )
    rows = support.get(f"/events/?{query}").context["page"].rows
    assert " ".join(sorted(event.type.rpartition(".")[2] for event in rows)) == types


@pytest.mark.parametrize("name", ["events", "deliveries", "payments"])
def test_the_ends_of_the_calendar_mean_no_limit(source, support, name):
    receive(source, pix("pix.charge.paid"), at=timezone.now())
    ends = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"]
    for period in (("from_time", "to_time"), ("moved_after", "moved_before")):
        query = dict(zip(period, ends, strict=True))
        assert support.get(f"/{name}/", query).context["count"] == 1
        assert len(token_client_of("support").get(f"/api/v1/{name}", {"from_time": ends[0]}).json()["results"]) == 1


@pytest.mark.parametrize("sort", ["amount", "started_at", "id"])
@pytest.mark.parametrize("value", ['"1e999999"', "1e999999", '"NaN"', json.dumps("0001-01-01T00:00:00+23:00"), "[1]"])
def test_a_cursor_that_no_column_could_hold_is_refused(support, sort, value):
    cursor = urlsafe_base64_encode(f"[true, {value}, 1]".encode())
    assert support.get("/payments/", {"sort": sort, "cursor": cursor}).status_code == 400
