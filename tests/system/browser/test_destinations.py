from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.harness.receiver import receiving


def test_an_admin_adds_a_destination_and_sends_it_tests(installation, page_as):
    installation.env["RECIBO_FORWARD_NETWORKS"] = "127.0.0.1"
    page = page_as("admin")
    with receiving() as receiver:
        page.goto("/destinations/")
        page.get_by_role("link", name="Add a destination").click()
        page.get_by_label("Name").fill("erp")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_label("Types").fill("payment.*")
        page.get_by_role("button", name="Add the destination").click()
        expect(page.get_by_text("Changes are posted to")).to_be_visible()
        secret = page.locator("#secret").inner_text().strip()

        receiver.answers = [(500, {}, b"not yet")]
        for said in ("not yet", "The test was received"):
            page.get_by_role("button", name="Send a test").click()
            expect(page.locator("#test")).to_contain_text(said)
        assert Webhook(secret).verify(receiver.requests[1].body, receiver.requests[1].headers)["type"] == "recibo.test"
