from playwright.sync_api import expect

from ingest.models.runs import Handler
from tests.erasing import DOTTED, FULANA, VALUES, payout, tables_with
from tests.system.browser.phone import PHONE, cut_off

HANDLERS = """
    from ingest.handlers import handler

    @handler("*", retries=0)
    def fragile(event):
        raise ValueError(f"cannot credit {event.data}")
"""


def test_from_a_request_to_a_certificate(installation, page_as):
    installation.add_source("pix")
    installation.handlers(HANDLERS)
    installation.start()
    installation.wait_until(installation.worker, "the handler", Handler.objects.exists)
    for body in (payout(1), payout(2), payout(3, FULANA)):
        assert installation.send("pix", body) == 200
    assert installation.send("pix", payout(4), secret="a wrong secret") == 401
    installation.drain()

    page = page_as("admin")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/privacy/")
    page.get_by_label("Document").fill(DOTTED)
    page.get_by_role("button", name="See what is held").click()
    expect(page.get_by_text("Refused deliveries that erasing makes unrecoverable: 1.")).to_be_visible()
    page.get_by_label("Reason").fill("Request 4711, from Zulmira")
    page.get_by_label("Reason").press("Enter")  # It must not choose an action.
    with page.expect_download() as download:
        page.get_by_role("button", name="Export their data").click()
    assert download.value.path().read_text().count("zulmira@example.com") >= 3
    page.set_viewport_size(PHONE)
    assert cut_off(page) == []
    page.wait_for_timeout(1000)  # Or it counts as a double click.
    page.get_by_role("button", name="Erase this person").click()
    expect(page.get_by_role("heading", name="Certificate of erasure")).to_be_visible()
    expect(page.get_by_text("The person's data is erased.")).to_be_visible()
    assert list(tables_with(*VALUES, "Mantida")) == ["Mantida"]
