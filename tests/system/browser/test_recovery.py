from playwright.sync_api import expect

from tests.harness import wire
from tests.harness.waiting import wait_for
from tests.histories import mono


def test_from_a_wrong_secret_to_recovered_payments(installation, page_as):
    installation.start_worker()
    page = page_as("admin")
    page.goto("/sources/")
    page.get_by_role("link", name="Add a source").click()
    page.get_by_label("Name").fill("colombia")
    page.get_by_label("Provider").select_option("mono")
    page.get_by_label("Secret").fill(wire.SECRET.removeprefix("whsec_"))
    page.get_by_role("button", name="Add the source").click()
    expect(page.get_by_text("Waiting for the first delivery")).to_be_visible()

    wait_for("the source", lambda: installation.http.get("/webhooks/colombia").status_code == 405)
    for number, secret in [(9, "forged"), (1, wire.SECRET), (1, wire.SECRET), (2, wire.SECRET)]:
        body = mono("bank_transfer_approved", f"trn_{number}", external_id=f"order-{number}", state="approved")
        assert installation.send("colombia", body, "mono", secret=secret) == 401
    expect(page.get_by_text("The last delivery was refused")).to_be_visible()
    page.reload()  # What the page saw first may have been the forgery.
    page.get_by_role("link", name="See why").click()
    expect(page.get_by_role("heading", name="was saved without whsec_")).to_be_visible()

    page.get_by_role("link", name="Open the source").click()
    page.get_by_label("New secret").fill(wire.SECRET)
    page.get_by_role("button", name="Add the secret").click()
    expect(page.get_by_text("The secret is active.")).to_be_visible()
    page.locator("#quarantine").get_by_role("button", name="Check the quarantine again").click()
    expect(page.locator("#quarantine")).to_contain_text("Recovered: 3. Stale: 0. Still refused: 1.")
    expect(page.locator("#status")).to_contain_text("240000")
    expect(page.locator("#status")).to_contain_text("2,400.00")

    installation.drain()
    page.goto("/payments/")
    expect(page.locator("tr[data-href]")).to_have_count(2)
    for order in ("order-1", "order-2"):
        expect(page.locator("tr[data-href]", has_text=order)).to_contain_text("Settled")
