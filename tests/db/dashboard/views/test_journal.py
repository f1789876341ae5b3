import re
from datetime import date
from decimal import Decimal
from html import unescape

import pytest

from dashboard.common import formats
from ingest.models.changes import Change
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source
from tests.db.dashboard.figures import figure_at
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import token_client_of
from tests.db.dashboard.views.test_exports import from_csv
from tests.histories import make_source, pix, receive
from tests.ledgers import paid, returned

MONTHS = "since=2026-10-01&until=2026-11-30"


@pytest.fixture
def history(source):
    """Two accounts, a return, a dispute, an id that came late, and news of a closed day."""
    receive(source, paid(1, "2026-10-20T12:00", fee_amount=350, account_id=7, external_id=None))
    receive(source, pix("pix.payout.queued"), returned(1, "2026-11-01T12:00"))
    receive(source, paid(2, "2026-11-01T12:00", "pix.charge.paid", amount=2_500_000))
    receive(source, paid(2, "2026-11-02T12:00", "pix.refund.requested"))
    Source.objects.update(closed_through=date(2026, 10, 31))
    receive(source, paid(3, "2026-10-25T12:00", "pix.charge.paid", amount=400_000, fee_amount=100))


def test_every_figure_of_the_statement_equals_the_list_that_it_opens(history, finance):
    page = finance.get(f"/statement/?{MONTHS}").text
    figures = re.findall(r'<td class="num"><a href="([^"]*)"[^>]*>(?:<strong>)?([^<]*)', page)
    assert len(figures) == 7 * 5 + 2 * 2
    assert [formats.money(figure_at(finance, unescape(url)), "BRL") for url, _ in figures] == [
        shown for _, shown in figures
    ]
    assert "Of which late news R$40.00 R$0.00 R$0.01 R$0.00 R$39.99" in words(finance.get(f"/statement/?{MONTHS}"))


def test_the_statements_export_has_its_totals_and_its_warning(history, source, finance):
    [event] = receive(source, returned(9, "2026-11-20T12:00"))
    header, *rows, total, warning = from_csv(finance.get(f"/statement/export/?{MONTHS}&readable=1").getvalue())
    assert total == ["Total", "", "", "BRL", "290.00", "100.00", "0.045", "30.00", "100.00", "0.00", "219.955", "39.99"]
    assert warning[0].startswith("1 payment of these days had no known net")
    assert warning[0].endswith(f"#{event.payment_id}")
    names, *bare = from_csv(finance.get(f"/statement/export/?{MONTHS}").getvalue())
    assert ",".join(names) == "day,source,account,currency,gross_in,gross_out,fees,returns,blocked,released,net"
    assert (header[-2:], bare) == (["Net", "Of which late news"], [row[:-1] for row in rows])


def test_a_change_says_what_it_corrects_and_why_it_is_late(history, support):
    correction = Change.objects.get(type="payment.corrected", net__gt=0)
    assert f"It corrects change {correction.corrects_id}" in words(support.get(f"/journal/{correction.pk}/"))
    assert f"corrected by change {correction.pk}" in words(support.get(f"/journal/{correction.corrects_id}/"))
    [late] = support.get("/journal/?late=yes").context["page"].rows
    assert "happened on Oct 25, 2026, which was closed" in words(support.get(f"/journal/{late.pk}/"))


def test_a_payment_shows_the_changes_of_its_merged_rows_with_their_runs(source, support):
    receive(source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.confirmed", transaction_id=None))
    [event] = receive(source, pix("pix.payout.processing"))
    changes = list(Change.objects.order_by("id"))
    assert len({change.payment_id for change in changes}) == 2
    handler = Handler.objects.create(name="wallet", patterns=["payment.*"], retries=0, timeout=1)
    run = Run.objects.create(change=changes[0], handler=handler, source=source, created_at=event.received_at)
    page = support.get(f"/payments/{event.payment_id}/").text
    assert all(f'href="/journal/{change.pk}/"' in page for change in changes)
    assert f'href="/runs/{run.pk}/">wallet' in page
    assert support.get(f"/journal/?payment={event.payment_id}&sort=id").context["page"].rows == changes


def test_the_journal_exports_what_it_lists_with_its_total(history, finance):
    query = "figure=net&sort=-day"
    header, *rows, total = from_csv(finance.get(f"/journal/export/?{query}&readable=1").getvalue())
    assert [row[0] for row in rows] == [str(row.pk) for row in finance.get(f"/journal/?{query}").context["page"].rows]
    assert (total[header.index("Net")], rows[-1][header.index("Type")]) == ("219.955", "Settled")


def test_payments_are_still_found_by_when_their_money_moved(history, support):
    def found(query):
        return sorted(row.external_id for row in support.get(f"/payments/?{query}").context["page"].rows)

    assert found("moved_before=2026-10-22T00:00:00Z") == found("movement=back") == ["order-1"]
    assert found("moved_after=2026-10-22T00:00:00Z&moved_before=2026-10-26T00:00:00Z") == ["order-3"]
    assert found("moved_after=0001-01-01T00:00:00Z&movement=block") == ["order-2"]


def followed(api, url):
    rows = []
    while url:
        page = api.get(url).json()
        rows, url = rows + page["results"], page["next"]
    return rows, page


def test_the_feed_gives_each_change_once_and_a_kept_cursor_goes_on(history, source, django_assert_max_num_queries):
    api = token_client_of("support")
    receive(make_source("other"), paid(1))
    rows, last = followed(api, "/api/v1/changes?source=pix&limit=2")
    assert [row["id"] for row in rows] == sorted(source.changes.values_list("id", flat=True))
    assert sum(Decimal(row["net"]) for row in rows) == Decimal("219.955")
    late = {"amount": "40.00", "fee": "0.01", "net": "39.99", "day": "2026-11-01", "origin": "webhook"}
    assert rows[-1].items() >= late.items()
    assert rows[-1]["payment"].items() >= {"state": "settled", "source": "pix", "deadline": None}.items()

    kept = f"/api/v1/changes?source=pix&after={last['cursor']}"
    assert api.get(kept).json() == {"results": [], "cursor": last["cursor"], "next": None}
    receive(source, paid(4))
    assert [row["external_id"] for row in api.get(kept).json()["results"]] == ["order-4"]
    with django_assert_max_num_queries(6):
        assert len(api.get("/api/v1/changes?external_id=order-1").json()["results"]) == 3


def test_the_statement_is_an_api_list(history):
    api = token_client_of("finance")
    rows, _ = followed(api, f"/api/v1/statement?{MONTHS}&limit=1")
    assert [(row["day"], row["account"], row["net"], row["closed"]) for row in rows] == [
        ("2026-10-20", "7", "-100.035", True),
        ("2026-11-01", "", "289.99", False),
        ("2026-11-01", "7", "30.00", False),
        ("2026-11-02", "", "0.00", False),
    ]
    assert [row["late"] and row["late"]["net"] for row in rows] == [None, "39.99", None, None]
    for query in ("cursor=x", "cursor=2026-11-01-0", "since=x", "source=nobody", "day=1"):
        assert api.get(f"/api/v1/statement?{query}").json()["detail"].startswith(query.partition("=")[0] + ": ")
