import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from html import unescape
from itertools import pairwise

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from dashboard.overview import charts, payments, traffic
from dashboard.overview.periods import PERIODS
from ingest.models.deliveries import Tally
from ingest.models.payments import BANDS
from ingest.models.runs import Handler, Run
from tests.clock import START
from tests.costs import rows_read_so_far
from tests.db.dashboard.figures import figure_at
from tests.db.dashboard.routes import client_of, token_client_of
from tests.histories import deliver, make_source, mono, pix

MIDNIGHT = datetime(2026, 11, 3, 3, tzinfo=UTC)  # In São Paulo.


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
    page = client.get(url)
    assert set(page.wsgi_request.GET) <= set(page.context["filters"].filters), "The list ignores a filter"
    assert not page.context["filters"].errors
    return page.context["filters"].qs.count()


def check_links(client, period="24h"):
    """Every link of the page to a filtered list is a figure, and the list has the rows that it counts."""
    page = client.get("/", {"period": period})
    traffic, payouts = page.context["traffic"], page.context["payouts"]
    bars = [segment.figure for bar in traffic.chart.bars for segment in bar.segments]
    figures = [traffic.total, *traffic.legend, *bars, payouts.total]
    figures += [figure for line in traffic.sources for figure in (line.verified, line.refused)]
    figures += [figure for figure, _ in payouts.states + payouts.reasons + payouts.times]
    counts = [(figure.url, figure.count) for figure in figures]
    counts += [(url, group.count) for group, url in page.context["groups"]]
    counts += [("/runs/?status=failed&handled=no", page.context["failed"])]
    assert [(url, rows(client, url)) for url, _ in counts] == counts
    assert sum(figure.count for figure in bars) == traffic.total.count

    kinds = page.context["attention"]["kinds"]
    assert [len(client.get(kind["url"]).context["rows"]) for kind in kinds] == [kind["count"] for kind in kinds]
    sums = {amount.url for amounts in page.context["money"].values() for amount in amounts.values()}
    links = {
        unescape(url) for url in re.findall(r'<a [^>]*href="(/[^"]*\?[^"]*)"', page.text.split('id="overview"')[1])
    }
    checked = sums | {kind["url"] for kind in kinds}
    assert checked | {url for url, count in counts if count} <= links <= checked | {url for url, _ in counts}
    return page


def test_a_new_installation_sees_how_to_add_a_source(db):
    assert f'href="{reverse("source-add")}"' in client_of("admin").get("/").text
    assert "Ask an admin" in client_of("support").get("/").text


def test_todays_money_is_by_currency_and_each_sum_equals_the_list_that_it_opens(day):
    client = client_of("support")
    found = {
        currency: [(amount.value, rows(client, amount.url)) for amount in amounts.values()]
        for currency, amounts in client.get("/").context["money"].items()
    }
    assert found == {
        "BRL": [(300, 1), (150, 3), (30, 1), (Decimal("0.035"), 1), (Decimal("179.965"), 5)],
        "COP": [(0, 0), (2400, 1), (2400, 1), (0, 0), (0, 2)],
    }
    for amounts in client.get("/").context["money"].values():
        assert [figure_at(client, amount.url) for amount in amounts.values()] == [one.value for one in amounts.values()]
    assert "R$179.96<small>5</small>" in client.get("/").text


@pytest.mark.parametrize("period", PERIODS)
@pytest.mark.slow
def test_every_figure_and_bar_links_to_exactly_its_rows(day, period):
    page = check_links(client_of("support"), period)
    assert (page.context["traffic"].total.count, page.context["failed"]) == (20, 2)


def test_deliveries_count_before_they_are_read_and_not_if_they_were_dropped(day, clock, monkeypatch):
    for number in range(3):
        deliver(clock.source, pix("pix.charge.paid", 50 + number), START - timedelta(hours=number))
    Tally.objects.create(source=clock.source, hour=START.replace(minute=0), verdict="missing", deliveries=7, dropped=7)
    client = client_of("support")
    page = check_links(client)
    assert page.context["traffic"].total.count == 23
    assert "7 more refusals are left out" in page.text
    monkeypatch.setattr(traffic, "MOST_UNREAD", 1)
    assert "2 more deliveries will be counted" in client.get("/").text


def test_a_reason_that_is_personal_stays_out_of_the_address(clock):
    reasons = ["No account for 529.982.247-25", "AC07"]
    clock.receive(*(pix("pix.payout.failed", number, reason_code=text) for number, text in enumerate(reasons)))
    page = check_links(client_of("support"))
    assert len(page.context["payouts"].reasons) == 2
    assert "982.247" not in page.text


def test_a_payout_on_the_edge_of_a_band_is_in_the_slower_one(clock):
    spans = [edge - less for edge in BANDS[1:] for less in (timedelta(milliseconds=1), timedelta())]
    clock.receive(*(pix("pix.payout.processing", number) for number in range(len(spans))))
    for number, span in enumerate(spans):
        clock.now = START + span
        clock.receive(pix("pix.payout.confirmed", number))
    times = check_links(client_of("support"), "7d").context["payouts"].times
    assert [figure.count for figure, _ in times] == [1, 2, 2, 2, 2, 1]
    assert (times[0][0].label, times[-1][0].label) == ("Under 5 sec", "1 day or more")


@pytest.mark.parametrize(("zone", "paid"), [("America/Sao_Paulo", 300), ("Asia/Kathmandu", 200)])
def test_today_is_the_readers_day(clock, zone, paid):
    midnight = datetime(2026, 11, 3, 18, 15, tzinfo=UTC)  # In Kathmandu.
    for number, seconds in enumerate([-1, 0, 1]):
        clock.now = midnight + timedelta(seconds=seconds)
        clock.receive(pix("pix.charge.paid", number))
    with timezone.override(zone):
        assert payments.money_today([], midnight)["BRL"]["came_in"].value == paid


def test_payouts(day):
    payouts = client_of("support").get("/").context["payouts"]
    states = {figure.label: figure.count for figure, _ in payouts.states}
    assert states == {"Failed": 6, "Settled": 3, "Held": 1, "Partially returned": 1}
    assert [(figure.label[-6:], figure.count) for figure, _ in payouts.reasons] == [("(AC07)", 3), ("(AB03)", 2)]
    assert [(figure.label, figure.count) for figure, _ in payouts.times] == [
        ("Under 5 sec", 1),
        ("5 sec to 30 sec", 1),
        ("30 sec to 5 min", 1),
        ("5 min to 1 hr", 0),
        ("1 hr to 1 day", 0),
    ]
    assert payouts.median.label == "5 sec to 30 sec"


def test_a_dead_worker_shows_with_no_check(clock):
    client = client_of("support")
    clock.check()
    assert "Nothing needs attention" in client.get("/").text
    clock.now += timedelta(minutes=1)
    assert "Nothing needs attention" not in client.get("/").text
    assert all("No worker is running" in client.get(page).text for page in ("/", "/attention/"))


def rows_read(work):
    """From the tables that grow with the traffic. These are small, so the planner must be told to use indexes."""
    tables = [f"ingest_{name}" for name in ("delivery", "reading", "event", "payment", "change", "run")]
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {', '.join(tables)}; SET LOCAL enable_seqscan = off")
    work()  # Passes over the index entries of rows that are gone.
    before = rows_read_so_far(*tables)
    work()
    return rows_read_so_far(*tables) - before


@pytest.mark.usefixtures("new_tables")
def test_the_overview_the_checks_and_the_metrics_read_none_of_a_healthy_days_rows(clock):
    types = ["pix.payout.confirmed", "pix.payout.failed", "pix.charge.paid"]
    clock.receive(*(pix(types[number % 3], number) for number in range(900)))
    reader, scraper = client_of("support"), token_client_of("support")
    assert rows_read(lambda: reader.get("/payments/totals/?amount_min=0")) >= 900
    assert reader.get("/").context["payouts"].total.count == 600
    for work in (lambda: reader.get("/?period=30d"), clock.check, lambda: scraper.get("/metrics")):
        assert rows_read(work) < 20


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


def test_todays_money_says_whose_midnight_it_starts_at(clock):
    assert "Since 00:00 UTC-3" in client_of("support").get("/").text


def test_a_source_that_makes_no_payments_adds_no_currency(db):
    sources = [make_source(), make_source("other", "standard-webhooks")]
    assert list(payments.money_today(sources, START)) == ["BRL"]
