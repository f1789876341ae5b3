from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.clock import Clock
from tests.histories import pix


def test_from_the_overview_to_an_item_taken_and_dismissed(page_as):
    clock = Clock(timezone.now() - timedelta(hours=2))
    clock.receive(pix("pix.payout.held"))
    clock.check(hours=2)
    page = page_as("finance")
    page.goto("/")
    page.locator(".plot rect").click()
    expect(page.locator("tr[data-href]")).to_have_count(1)
    page.go_back()

    page.get_by_role("link", name="Payout held too long").click()
    item = page.get_by_role("listitem").filter(has_text="order-1")
    item.get_by_role("button", name="Take").click()
    expect(item).to_contain_text("Taken by")
    item.locator("summary", has_text="Dismiss").click()
    item.get_by_label("Why does it need no more attention?").fill("The provider is reviewing it")
    item.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("1 item was dismissed.")).to_be_visible()
    expect(item).to_have_count(0)
    page.get_by_role("link", name="Dismissed").click()
    expect(item).to_contain_text("The provider is reviewing it")
