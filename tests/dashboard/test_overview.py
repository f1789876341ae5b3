import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from html import unescape
from itertools import pairwise

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.views.overview import charts, payments
from dashboard.views.overview.periods import PERIODS
from ingest.models.deliveries import Tally
from ingest.models.runs import Handler, Run
from tests.clock import START, Clock
from tests.dashboard.routes import client_of
from tests.histories import mono, pix

MIDNIGHT = datetime(2026, 11, 3, 3, tzinfo=UTC)  # In São Paulo.


@pytest.fixture
def clock(db, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    monkeypatch.setattr(payments, "SLOW", 3600)
    return clock


@pytest.fixture
def day(clock):
    """Some of everything, either side of midnight."""
    Handler.objects.create(name="credit", patterns=["pix.charge.paid"], retries=0, timeout=30)
    clock.now = MIDNIGHT - timedelta(seconds=1)
    clock.receive(pix("pix.charge.paid", 1), pix("pix.payout.confirmed", 2))
    clock.now = MIDNIGHT
    clock.receive(pix("pix.charge.paid", 3, amount=3_000_000, fee_amount=350), pix("pix.payout.held", 4))
    clock.receive(*(pix("pix.payout.processing", number) for number in (5, 6, 7)))
    for number, seconds in [(5, 2), (6, 6), (7, 40)]:
        clock.now = MIDNIGHT + timedelta(seconds=seconds)
        clock.receive(pix("pix.payout.confirmed", number, amount=500_000))
    clock.now = START
    clock.receive(pix("pix.payout.returned", 2, amount=300_000, return_e2e_id="D1"))
    clock.receive(*(pix("pix.payout.failed", 8 + n, reason_code=code) for n, code in enumerate(["AC07", "AB03"] * 2)))
    clock.receive(pix("pix.payout.failed", 12, reason_code="AC07"))
    banking = clock.add_source("banking", "mono")
    approved = mono("bank_transfer_approved", state="approved")
    clock.receive(approved, mono("bank_transfer_change_final_state", minute=5, state="declined"), source=banking)
    clock.refuse(banking, 2)
    Tally.objects.create(source=banking, hour=START.replace(minute=0), verdict="mismatch", deliveries=2)
    Run.objects.update(status="failed", cause="KeyError: 'wallet'", finished_at=START)
    clock.check()


def rows(client, url):
    return len(client.get(url).context["page"].rows)


def test_a_new_installation_sees_how_to_add_a_source(db):
    assert 'href="/sources/add/"' in client_of("admin").get("/").text
    assert "Ask an admin" in client_of("support").get("/").text


def test_todays_money_is_by_currency_and_each_sum_links_to_its_payments(day):
    client = client_of("support")
    found = {
        one.currency: [
            (part.value, rows(client, part.url))
            for part in (one.came_in, one.went_out, one.came_back, one.fees, one.net)
        ]
        for one in client.get("/").context["money"]
    }
    assert found == {
        "BRL": [(300, 1), (150, 3), (30, 1), (Decimal("0.035"), 4), (Decimal("179.965"), 5)],
        "COP": [(0, 0), (2400, 1), (2400, 1), (0, 1), (0, 1)],
    }


@pytest.mark.parametrize("period", PERIODS)
def test_every_figure_and_bar_links_to_exactly_its_rows(day, period):
    client = client_of("support")
    page = client.get("/", {"period": period})
    traffic, payouts = page.context["traffic"], page.context["payouts"]
    bars = [segment.figure for bar in traffic.chart.bars for segment in bar.segments]
    figures = [traffic.total, *traffic.legend, *bars, payouts.total]
    figures += [figure for line in traffic.sources for figure in (line.verified, line.refused)]
    figures += [figure for figure, _ in payouts.states + payouts.reasons]
    assert sum(figure.count for figure in bars) == traffic.total.count == 20
    assert [rows(client, figure.url) for figure in figures] == [figure.count for figure in figures]
    assert [(group.count, rows(client, url)) for group, url in page.context["groups"]] == [(2, 2)]
    links = {unescape(url) for url in re.findall(r'<a [^>]*href="(/[^"]*)"', page.text)}
    assert {figure.url for figure in figures if figure.count} <= links


def test_payouts(day):
    payouts = client_of("support").get("/").context["payouts"]
    states = {figure.label: figure.count for figure, _ in payouts.states}
    assert states == {"Failed": 6, "Settled": 3, "Held": 1, "Partially returned": 1}
    assert [(figure.label[-6:], figure.count) for figure, _ in payouts.reasons] == [("(AC07)", 3), ("(AB03)", 2)]
    assert (payouts.timed, payouts.median.seconds, payouts.slow.seconds) == (3, 6, 40)


def test_a_dead_worker_shows_with_no_check(clock):
    client = client_of("support")
    clock.check()
    assert "Nothing needs attention" in client.get("/").text
    clock.now += timedelta(minutes=1)
    assert "Nothing needs attention" not in client.get("/").text
    assert all("No worker is running" in client.get(page).text for page in ("/", "/attention/"))


def test_sums_that_are_slow_are_kept_for_a_while(day, monkeypatch):
    monkeypatch.setattr(payments, "SLOW", 0)
    monkeypatch.setattr(payments, "KEPT_FOR", 10**7)
    client = client_of("support")
    first = client.get("/").context["money"]
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/").context["money"] == first
    assert not [query for query in queries if "ingest_movement" in query["sql"]]


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "Asia/Kolkata", "America/New_York", "America/Santiago"])
@pytest.mark.parametrize("now", [START, datetime(2026, 3, 8, 12, tzinfo=UTC), datetime(2026, 9, 7, 12, tzinfo=UTC)])
@pytest.mark.parametrize("period", PERIODS.values())
def test_bars_are_whole_hours_up_to_now_in_any_zone(period, now, zone):
    with timezone.override(zone):
        edges = period.edges(now)
    assert len(edges) == period.bars + 1
    assert edges[-2] <= now < edges[-1]
    assert all(
        start.minute == 0 and 0 < (end - start) / timedelta(hours=1) <= period.hours + 1
        for start, end in pairwise(edges)
    )


@pytest.mark.parametrize(("highest", "top"), [(0, 4), (5, 5), (6, 6), (11, 15), (101, 150), (2_000_001, 2_500_000)])
def test_the_axis_ends_on_a_round_number(highest, top):
    assert charts.axis(highest)[-1] == top
