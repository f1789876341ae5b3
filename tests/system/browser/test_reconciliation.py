import openpyxl
from playwright.sync_api import expect

from tests.histories import make_source, receive
from tests.ledgers import paid

LEDGER = "Relatório de novembro\nData;Pedido;Valor (R$)\n03/11/2026;order-1;-R$ 100,00\n03/11/2026;123;-R$ 1.234,56\n"


def test_finance_uploads_maps_links_and_exports(installation, page_as, tmp_path):
    receive(make_source(), paid(1), paid(2, external_id="000123", amount=12_345_600))
    installation.start_worker()
    page = page_as("finance")
    page.goto("/reconciliations/")
    page.get_by_role("link", name="Reconcile a file").click()
    file = {"name": "novembro.csv", "mimeType": "text/csv", "buffer": LEDGER.encode("cp1252")}
    page.get_by_label("Ledger file").set_input_files(file)
    page.get_by_role("button", name="Continue").click()

    expect(page.get_by_role("alert").filter(has_text="Choose the column of ids")).to_be_visible()
    page.get_by_label("External id").select_option(label="B · Pedido")
    expect(page.locator("#read")).to_contain_text("-R$1,234.56")
    page.get_by_role("button", name="Reconcile", exact=True).click()
    expect(page.get_by_text("2 of 3 lines do not match.")).to_be_visible(timeout=90_000)

    page.get_by_role("link", name="Show the differences").click()
    expect(page.locator("#results tbody tr")).to_have_count(2)
    page.get_by_role("link", name="Look for candidates").click()
    page.get_by_role("button", name="Link", exact=True).click()
    page.get_by_role("link", name="Back to the differences").click()
    page.get_by_role("button", name="Reconcile again").click()
    expect(page.get_by_text("Everything matches.")).to_be_visible(timeout=90_000)

    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="XLSX").click()
    download.value.save_as(tmp_path / "result.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "result.xlsx")["Rows"].values)
    assert [row[:5] for row in rows[1:]] == [
        ("order-1", "Matched", "BRL", 100, 100),
        ("123", "Matched", "BRL", 1234.56, 1234.56),
    ]


def test_forgetting_the_source_does_not_cost_the_chosen_file(installation, page_as):
    make_source(), make_source("mono", "mono")
    page = page_as("finance")
    page.goto("/reconciliations/new/")
    file = {"name": "novembro.csv", "mimeType": "text/csv", "buffer": LEDGER.encode()}
    page.get_by_label("Ledger file").set_input_files(file)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_label("mono")).to_be_focused()
    page.get_by_label("pix").check()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("heading", name="Check the columns")).to_be_visible()
