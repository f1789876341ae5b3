from playwright.sync_api import expect

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.models.people import Token
from tests.db.dashboard.arrivals import arrive
from tests.harness import wire
from tests.histories import make_source


def test_a_double_click_and_a_reload_make_one_token(installation, page_as):
    page = page_as("admin")
    page.goto("/tokens/new/")
    page.get_by_label("Name").fill("erp")
    page.get_by_role("button", name="Add the token").dblclick()
    expect(page.locator("#token")).to_contain_text("recibo_")
    page.reload()
    expect(page.get_by_text("had already been sent")).to_be_visible()
    assert Token.objects.count() == 1


def test_a_refused_form_in_a_menu_opens_again_with_what_was_typed(installation, page_as):
    source, page = make_source(), page_as("admin")
    sources.add_secret(Actor.cli(), source, wire.SECRET)
    assert arrive(source, age=4000).verdict == "stale"
    page.goto(f"/sources/{source.pk}/")
    page.locator("summary", has_text="Accept the stale ones").click()
    page.get_by_label("Reason").fill("   ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Reason")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("   ")
