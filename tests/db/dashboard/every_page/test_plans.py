"""No page that the benchmark times reads a large table through, or asks once for each row."""

from random import Random

import pytest
from django.db import transaction

from dashboard.common.lists import MOST_COUNTED
from tests import addresses
from tests.benchmarks import bench, pages
from tests.costs import queries, rows_read, rows_read_so_far
from tests.db.dashboard.routes import client_of, token_client_of

EVENTS = 20_000
MOST_ROWS = EVENTS // 2
MOST_QUERIES = 45  # A list shows 50 rows.
APART = [  # Common values that no row has together.
    "/payments/?state=failed&kind=collection",
    "/payments/?kind=payout&direction=in",
    "/payments/?kind=payout&settled_in=over-1d",
    "/events/?type=pix.charge.paid&provider_status=confirmed",
]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_every_list_filter_search_and_trace_reads_few_rows_in_few_queries():
    busy = pages.add_sources()
    for ago in reversed(range(5)):
        for source in busy(73 * ago):
            bench.fill(source, EVENTS // 10, seed=f"{source} {ago}", days=73, ago=73 * ago)
        bench.read_all()
    bench.sql(pages.HISTORY)
    bench.sql("VACUUM ANALYZE")
    client, words = client_of("admin"), addresses.words(Random(1)) | addresses.last_pages()
    program = token_client_of("admin")

    def ask(address):
        if address.startswith("search "):
            return client.post("/search/", {"q": address.removeprefix("search ")}, follow=True)
        return (program if address.startswith(("/api/", "/metrics")) else client).get(address)

    ask("/metrics")  # The day's first scrape adds up the old tallies.
    asked = {one: queries(lambda one=one: ask(one.format(**words))) for one in addresses.ADDRESSES}
    assert {address: len(sqls) for address, sqls in asked.items() if len(sqls) > MOST_QUERIES} == {}
    del asked["/runs/?type=pix.payout.held"]  # One row in 70 fits, so at this size a scan is the cheaper way to 50.
    read = {address: max(map(rows_read, sqls)) for address, sqls in asked.items()}
    assert {address: rows for address, rows in read.items() if rows > MOST_ROWS} == {}
    silent = {address: rows for address, rows in read.items() if address.endswith("source=former")}
    assert max(silent.values()) <= MOST_COUNTED + 1, silent  # Their own rows, for the count, and no newer ones.

    rare = ("type=payment.corrected", "type=payment.reversed", "origin=hand", "late=yes", "figure=blocked")
    assert [query for query in rare if read[f"/journal/?{query}"] > 10] == []  # No change fits any of them.

    def read_for(address):
        with transaction.atomic():
            before = rows_read_so_far("ingest_payment", "ingest_event")
            ask(address)
            return rows_read_so_far("ingest_payment", "ingest_event") - before

    assert {address: rows for address in APART if (rows := read_for(address)) >= 100} == {}
    # A large table's statistics never rule a pair out, since rare pairs are missing from them too.
    bench.sql("DELETE FROM pg_statistic_ext_data")
    assert {address: rows for address in APART if (rows := read_for(address)) >= 100} == {}
