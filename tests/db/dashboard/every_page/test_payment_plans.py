"""Search, the list's filters and the trace read few rows of a large table, in a number of queries that is fixed."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ingest.actions import search
from ingest.rules.facts import Flag
from tests.costs import queries, rows_read
from tests.db.dashboard.routes import client_of
from tests.histories import e2e, make_source, pix, receive
from tests.runs import make_handler

pytestmark = pytest.mark.django_db

COPIES = 12_000
MOST_ROWS = COPIES // 4
SEARCHES = [
    *("order-1", "copy-1177", "copy-", "copy-1", e2e(), "E777", "event-777", "529.982.247-25", "111.444.777-35"),
    *("joao", "maria", "maria silva", "maria joao", "mari", "100,00", "1.234,56", "maria 1.234,56", "maria 100"),
    *("529.982.247-25 100,00", "copy- 1.234,56", "nobody at all", "#1"),
]
FILTERS = [
    *("", "sort=amount", "sort=-id", "state=held", "state=settled", "state=open", "state=paid", "kind=payout"),
    *(
        "kind=collection",
        "kind=card",
        "dispute=open",
        "dispute=any",
        "source=pix",
        "source=idle",
        "external_id=order-1",
    ),
    *("amount_min=5000", "amount_min=1", "amount_min=1200&amount_max=1210", "until=2020-01-01", "since=2020-01-01"),
    *(f"flag={flag}" for flag in Flag),
]
# Copies of one payment and its event. All are Maria Silva's, and half are of R$ 100 and flagged.
MULTIPLY = """
    INSERT INTO ingest_payment SELECT copy.* FROM ingest_payment p, generate_series(1, {copies}) n,
      jsonb_populate_record(p, jsonb_build_object(
        'id', p.id + n, 'external_id', 'copy-' || n, 'kind', 'collection', 'started_at', now() - n * interval '1 min',
        'amount', CASE WHEN mod(n, 2) = 0 THEN 100 ELSE n / 4.0 END,
        'flags', CASE WHEN mod(n, 2) = 0 THEN '{{incomplete}}' ELSE '{{}}' END)) copy;
    INSERT INTO ingest_event SELECT copy.* FROM ingest_event e, generate_series(1, {copies}) n,
      jsonb_populate_record(e, jsonb_build_object(
        'id', e.id + n, 'payment_id', e.payment_id + n, 'external_id', 'copy-' || n,
        'provider_event_id', 'event-' || n)) copy;
    INSERT INTO ingest_term (term, payment_id) SELECT term, {first} + n FROM generate_series(1, {copies}) n,
      unnest(ARRAY['n:maria', 'n:silva', 'd:11144477735', 'i:E' || n]) term;
    ANALYZE ingest_payment, ingest_event, ingest_term;
"""


@pytest.mark.usefixtures("new_tables")
@pytest.mark.slow
def test_no_search_filter_or_trace_reads_much_of_a_large_table():
    make_source("idle")
    person = {"counterparty_name": "João", "recipient_document": "52998224725"}
    [event] = receive(make_source(), pix("pix.payout.confirmed", amount=12_345_600, **person))
    with connection.cursor() as cursor:
        cursor.execute(MULTIPLY.format(copies=COPIES, first=event.payment_id))
    client = client_of("support")
    urls = [f"/payments/{event.payment_id}/{part}" for part in ("", "evidence/", "news/")]
    asked = {
        url: queries(lambda url=url: client.get(url)) for url in [*urls, *(f"/payments/?{one}" for one in FILTERS)]
    }
    asked |= {q: queries(lambda q=q: client.post("/search/", {"q": q}, follow=True)) for q in SEARCHES}
    costs = {sql: rows_read(sql) for sqls in asked.values() for sql in sqls if "FOR UPDATE" not in sql}
    heavy = {
        (what, costs[sql], sql.partition(" FROM ")[2])
        for what in asked
        for sql in asked[what]
        if costs.get(sql, 0) > MOST_ROWS
    }
    assert not heavy, "\n".join(map(str, sorted(heavy)))


@pytest.mark.usefixtures("new_tables")
def test_two_common_words_that_nobody_has_together_are_read_once():
    [event] = receive(make_source(), pix("pix.payout.confirmed"))
    with connection.cursor() as cursor:
        cursor.execute(MULTIPLY.format(copies=COPIES, first=event.payment_id))
        cursor.execute("UPDATE ingest_term SET term = 'n:joao' WHERE term = 'n:maria' AND mod(payment_id, 2) = 0")
        cursor.execute("ANALYZE ingest_term")
    with CaptureQueriesContext(connection) as captured:
        assert search.find("maria joao").where == search.NOTHING
    assert sum(rows_read(query["sql"]) > MOST_ROWS for query in captured) == 1


def test_more_events_and_payments_take_no_more_queries():
    source, client = make_source(), client_of("support")
    make_handler()

    def grow(numbers):
        for number in numbers:
            receive(source, pix("pix.payout.failed", number + 2, external_id="order-1", counterparty_name="Ana"))
            receive(source, *[pix("pix.payout.returned", amount=number + 1)] * 2)
            client.post(f"{url}notes/", {"text": "Called"})
        asks = [lambda page=page: client.get(page) for page in (url, f"{url}evidence/", "/payments/")]
        return [len(queries(ask)) for ask in (*asks, lambda: client.post("/search/", {"q": "ana"}, follow=True))]

    url = f"/payments/{receive(source, pix('pix.payout.confirmed'))[0].payment_id}/"
    assert grow(range(2)) == grow(range(2, 6))
