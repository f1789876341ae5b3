import csv
import io
import re
from datetime import date
from decimal import Decimal
from html import unescape

import openpyxl
import pytest
from django.db import connection
from django.utils import timezone

from dashboard.common import exporting, writers
from dashboard.common.writers import Sheet, write_csv, write_xlsx
from ingest.models.audit import AuditEntry
from tests.db.dashboard.routes import client_of
from tests.histories import make_source, pix, receive
from tests.ledgers import paid

CPF = "529.982.247-25"
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r><t>a</t></r></is><f>1</f><is><r></r>"]


def from_csv(content, **options):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **options))


def from_xlsx(*sheets):
    return openpyxl.load_workbook(io.BytesIO(b"".join(write_xlsx(sheets))))


@pytest.mark.parametrize("text", FORMULAS)
def test_no_text_becomes_a_formula(text):
    cell = from_xlsx(Sheet("s", ["a"], [[text]])).active["A2"]
    assert (cell.data_type, cell.value.strip()) == ("s", text.strip())
    (written,) = from_csv(b"".join(write_csv(Sheet("s", ["a"], [[text]]))))[1]
    assert written.strip()[0] not in "=+-@"


def test_no_formula_hides_behind_the_other_delimiter():
    assert from_csv(b"".join(write_csv(Sheet("s", ["a"], [["x;=1"]]))))[1] == ["x;'=1"]


def test_ids_are_text_and_amounts_are_numbers():
    sheet = Sheet("s", list("abcde"), [["000123", Decimal("-0.035"), date(2026, 11, 3), None, "a\0\ud800"]])
    cells = from_xlsx(sheet).active[2]
    assert [cell.data_type for cell in cells[:3]] == ["s", "n", "d"]
    assert [cells[0].value, cells[1].value, cells[4].value] == ["000123", -0.035, "a\ufffd\ufffd"]
    assert from_csv(b"".join(write_csv(sheet)))[1][:4] == ["000123", "-0.035", "2026-11-03", ""]
    assert from_csv(b"".join(write_csv(sheet, ",")), delimiter=";")[1][1] == "-0,035"


def test_an_amount_too_long_for_a_spreadsheet_is_not_rounded():
    assert (
        from_xlsx(Sheet("s", ["a"], [[Decimal("922337203685477.5807")]])).active["A2"].value == "922337203685477.5807"
    )


def test_rows_past_a_sheets_end_go_on_to_the_next(monkeypatch):
    monkeypatch.setattr(writers, "ROWS_A_SHEET", 2)
    book = from_xlsx(Sheet("s", ["n"], [[1], [2], [3]]))
    assert [list(page.values) for page in book] == [[("n",), (1,), (2,)], [("n",), (3,)]]


def test_csv_is_sent_before_all_rows_are_read():
    rows = ([number] for number in range(10**9))
    next(write_csv(Sheet("s", ["n"], rows)))
    assert next(rows) == [writers.ROWS_A_CHUNK]


def test_the_lists_export_what_they_have_filtered_masked(db):
    receive(make_source(), paid(1, counterparty_name=f"=Ana {CPF}", fee_amount=350), pix("pix.payout.failed", 2))
    client = client_of("finance")

    content = client.get("/payments/export/?state=settled&format=csv").getvalue()
    header, *rows = from_csv(content)
    (payment,) = [dict(zip(header, row, strict=True)) for row in rows]
    assert (payment["external_id"], payment["net"], payment["counterparty"][:5]) == ("order-1", "-100.035", "'=Ana")
    assert CPF.encode() not in content

    book = openpyxl.load_workbook(io.BytesIO(client.get("/events/export/?external_id=order-2&format=xlsx").getvalue()))
    header, *rows = book.active.values
    (event,) = [dict(zip(header, row, strict=True)) for row in rows]
    assert (event["type"], event["status"], type(event["id"])) == ("pix.payout.failed", "done", str)
    assert AuditEntry.objects.filter(action__in=["payment.export", "event.export"]).count() == 2


@pytest.mark.parametrize("query", ["format=pdf", "state=nonsense", "since=tomorrow"])
def test_a_bad_query_exports_nothing(db, query):
    assert client_of("finance").get(f"/payments/export/?{query}").status_code == 400


def test_the_statement_shows_and_exports_this_month(db):
    receive(make_source(), pix("pix.charge.paid", fee_amount=350), at=timezone.now())
    client = client_of("finance")
    assert "R$99.965" in client.get("/statement/").text
    assert from_csv(client.get("/statement/export/").getvalue())[1][3:] == [
        *("BRL", "100.00", "0.00", "0.035", "0.00", "0.00", "0.00", "99.965")
    ]
    assert "at most a year" in client.get("/statement/?since=2020-01-01").text


def test_an_export_has_the_rows_of_its_list_whatever_the_filter(db):
    receive(make_source(), paid(1), paid(2, amount=5_000_000), pix("pix.payout.failed", 3), pix("pix.charge.paid", 4))
    client = client_of("finance")
    counts = {
        "/payments/": {
            "": 4,
            "state=paid&direction=out": 2,
            "amount_min=200": 1,
            "q=order-3": 1,
            "until=2020-01-01": 0,
        },
        "/events/": {"": 4, "type=pix.payout.confirmed": 2, "status=failed": 0, "external_id=order-4": 1},
    }
    for path, queries in counts.items():
        for query, count in queries.items():
            listed = [str(row.pk) for row in client.get(f"{path}?{query}").context["page"].rows]
            exported = [row[0] for row in from_csv(client.get(f"{path}export/?{query}").getvalue())[1:]]
            assert (sorted(exported), len(exported)) == (sorted(listed), count), query


def test_an_export_reads_its_rows_through_a_cursor_on_the_server(db, monkeypatch):
    monkeypatch.setattr(writers, "ROWS_A_CHUNK", 1)
    monkeypatch.setattr(exporting, "MOST_AT_ONCE", 1)
    receive(make_source(), paid(1), paid(2))
    chunks = iter(client_of("finance").get("/payments/export/").streaming_content)
    assert b"order-2" not in next(chunks) + next(chunks)
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_cursors")
        assert any("ingest_payment" in statement for (statement,) in cursor.fetchall())
    assert b"order-2" in b"".join(chunks)


def from_menu(client, page):
    """The first CSV that a page's menu offers."""
    link = re.search(r'href="([^"]*format=csv[^"]*)"', client.get(page).text)[1]
    return from_csv(client.get(unescape(link)).getvalue(), delimiter=";")


def test_the_menus_export_is_in_the_readers_language_and_order_with_totals_and_warnings(db):
    bodies = [paid(1, fee_amount=350), paid(2, amount=5_000_000), paid(3, amount=20_000), pix("pix.payout.returned", 4)]
    receive(make_source(), *bodies)
    client = client_of("finance", headers={"Accept-Language": "pt-BR"})

    header, *rows, total, warning = from_menu(client, "/payments/?sort=-amount")
    listed = client.get("/payments/?sort=-amount").context["page"].rows
    assert [row[0] for row in rows] == [str(payment.pk) for payment in listed]
    assert (rows[0][header.index("Valor")], rows[0][header.index("Estado")]) == ("500,00", "Liquidado")
    assert [cell for cell in total if cell] == ["Total", "BRL", "-602,035"]
    assert warning[0].startswith("1 pagamento")

    header, *rows = from_csv(client.get("/payments/export/").getvalue(), delimiter=";")
    assert (header[10], rows[0][6], len(rows)) == ("amount", "settled", 4)
