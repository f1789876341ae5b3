"""Pages of sums cost the same at ten times the data and with ten times the sources, and still add up."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.payments.filters import PaymentFilter
from ingest.actions import attention, quarantine, recovery, sources
from ingest.actions.audit import Actor
from ingest.actions.totals import totals_by_currency
from ingest.models.deliveries import Delivery
from ingest.models.payments import Payment
from tests import addresses
from tests.benchmarks import bench
from tests.costs import most_rows_read, queries, rows_read
from tests.db.dashboard.routes import client_of, token_client_of
from tests.harness import wire
from tests.histories import make_source, pix, receive

pytestmark = pytest.mark.django_db


@pytest.mark.slow
@pytest.mark.usefixtures("new_tables")
def test_ten_times_the_data_is_no_more_rows_to_read():
    source = sources.add_source(Actor.cli(), "pix", "minhakonta", wire.SECRET)
    client, program = client_of("admin"), token_client_of("admin")
    today = timezone.localdate()
    words = {"day": today - timedelta(days=2), "next_day": today, "week": today - timedelta(days=7)}
    pages = [one.format(**words) for one in addresses.SUMS]

    def rows_with(more):
        bench.fill(source, more, seed=more, days=0.01, ago=1)
        bench.read_all()
        bench.sql("ANALYZE; SET LOCAL enable_seqscan = off")  # As it would choose for tables of any real size.
        asked = {one: queries(lambda one=one: (program if one == "/metrics" else client).get(one)) for one in pages}
        checked = most_rows_read(lambda: attention.check(timezone.now() + timedelta(minutes=more // 400)))
        return {one: sum(map(rows_read, sqls)) for one, sqls in asked.items()} | {"the checks": checked}

    small, large = rows_with(400), rows_with(3600)
    assert {one: (small[one], large[one]) for one in small if large[one] > 1.3 * small[one] + 10} == {}


def test_more_sources_take_no_more_queries():
    client, program = client_of("admin"), token_client_of("admin")

    def queries_with(numbers):
        for number in numbers:
            receive(source := make_source(f"pix-{number}"), pix("pix.charge.paid"))
            refused = {"headers": {}, "body": b"{}", "verdict": "mismatch", "allowance": "well_formed"}
            source.deliveries.create(received_at=timezone.now(), **refused)
            source.quarantines.create(allowance="well_formed")
        return len(queries(lambda: client.get("/"))), len(queries(lambda: program.get("/metrics")))

    queries_with([0])  # A token's first use takes more.
    assert queries_with([1]) == queries_with(range(2, 6))


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "Asia/Kolkata"])
def test_the_totals_of_a_period_are_those_of_its_rows(zone):
    source, start = make_source(), datetime(2026, 11, 1, 3, tzinfo=UTC)
    times = [start + timedelta(hours=hours, microseconds=-early) for hours in range(0, 120, 12) for early in (0, 1)]
    receive(source, *(pix("pix.charge.paid", n, amount=2**n, paid_at=at.isoformat()) for n, at in enumerate(times)))
    receive(source, pix("pix.payout.returned", 99), pix("pix.payout.queued", 98), at=times[8])
    client = client_of("support")
    for query in (
        *({}, {"since": "2026-11-02"}, {"until": "2026-11-03"}, {"since": "2026-11-02", "until": "2026-11-02"}),
        *({"since": "2026-11-02", "until": "2026-11-04", "state": "paid"}, {"amount_min": "1"}, {"kind": "payout"}),
        {"since": "2026-11-01", "from_time": times[2].isoformat(), "to_time": times[15].isoformat()},
        {"from_time": "0001-01-01T00:00:00+14:00", "to_time": "9999-12-31T23:59:59-12:00"},
    ):
        rows = PaymentFilter(query := query | {"zone": zone}, Payment.objects.all()).qs
        assert client.get("/payments/totals/", query).context["totals"] == totals_by_currency(rows) != [], query


@pytest.mark.slow
@pytest.mark.usefixtures("new_tables")
def test_a_sources_page_reads_little_of_a_full_quarantine(monkeypatch):
    source, client = sources.add_source(Actor.cli(), "pix", "minhakonta", wire.SECRET), client_of("admin")
    flood = """
        INSERT INTO ingest_delivery (source_id, received_at, headers, body, verdict, charge, allowance)
        SELECT %s, now() - n * interval '1 second', '{}', '', %s, 900000, %s FROM generate_series(1, 3000) AS n
    """
    with connection.cursor() as cursor:
        for kind in [("mismatch", "well_formed"), ("blocked", "junk"), ("missing", "junk")]:
            cursor.execute(flood, [source.pk, *kind])
        cursor.execute("ANALYZE ingest_delivery")
    assert quarantine.held(source).count() == Delivery.objects.count() == 9000
    verified, verify = [], recovery._verify
    monkeypatch.setattr(recovery, "_verify", lambda *given: (verified.append(one) or one for one in verify(*given)))
    assert most_rows_read(lambda: client.get(f"/sources/{source.pk}/")) < 200
    assert len(verified) == 2
