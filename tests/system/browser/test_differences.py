from playwright.sync_api import expect

from tests.histories import make_source, pix, receive
from tests.ledgers import paid, returned
from tests.system.browser.phone import PHONE, cut_off

HEADER = "Data;ID externo;Débito;Crédito\n"
OCTOBER = "05/10/2026;order-1;100,00;\n06/10/2026;ORDER_2;100,00;\n31/10/2026;order-3;100,00;\n09/10/2026;caixa;;7,00\n"
NOVEMBER = "03/11/2026;order-4;100,00;\n03/11/2026;order-5;;100,00\n04/11/2026;order-6;100,00;\n"


def reconcile(page, rows, since, until):
    page.goto("/reconciliations/new/")
    file = {"name": f"{since[:7]}.csv", "mimeType": "text/csv", "buffer": (HEADER + rows).encode()}
    page.get_by_label("Ledger file").set_input_files(file)
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("From", exact=True).fill(since)
    page.get_by_label("To", exact=True).fill(until)
    page.get_by_role("button", name="Reconcile", exact=True).click()
    expect(page.get_by_text("lines do not match.")).to_be_visible(timeout=90_000)


def fits_a_phone(page):
    wide = page.viewport_size
    page.set_viewport_size(PHONE)
    assert cut_off(page) == []
    page.set_viewport_size(wide)


def test_finance_works_two_months_down(installation, page_as):
    source = make_source()
    receive(source, paid(1, "2026-10-05T15:00"), paid(2, "2026-10-06T15:00"), pix("pix.payout.processing", 3))
    installation.start_worker()
    page = page_as("finance")
    reconcile(page, OCTOBER, "2026-10-01", "2026-10-31")
    page.get_by_role("link", name="Suggested matches").click()
    fits_a_phone(page)
    page.get_by_role("button", name="Link the ticked rows").click()
    expect(page.get_by_text("Still open: 2.")).to_be_visible()

    receive(source, paid(3, "2026-11-01T15:00"), paid(4), paid(5), paid(6), returned(1, "2026-11-09T15:00"))
    reconcile(page, NOVEMBER, "2026-11-01", "2026-11-30")
    fits_a_phone(page)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_be_visible()

    page.get_by_role("link", name="Differences", exact=True).click()
    rows = page.locator("#results tbody tr")
    expect(rows).to_contain_text(["caixa", "Wrong direction", "a return of an earlier payment"])
    expect(rows).to_have_count(3)
    rows.nth(1).get_by_role("checkbox").check()
    page.get_by_role("button", name="Assign ticked").click()
    expect(rows.nth(1)).to_contain_text("finance")
    fits_a_phone(page)
    rows.first.get_by_role("checkbox").check()
    page.get_by_label("What explains them?").fill("Paid in csah")
    page.get_by_role("button", name="Explain ticked").click()
    expect(page.get_by_text("2 open differences")).to_be_visible()

    page.goto("/differences/?standing=explained")
    page.get_by_role("link", name="caixa").click()
    page.get_by_label("What explains it?").fill("Paid in cash")
    page.get_by_role("button", name="Correct the explanation").click()
    expect(page.locator(".timeline li")).to_contain_text("Paid in cash")
    fits_a_phone(page)
