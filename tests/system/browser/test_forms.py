import re
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.models.people import Token
from ingest.models.sources import Source
from tests.db.dashboard.arrivals import arrive
from tests.harness import wire
from tests.histories import make_source, pix


def wait_until_it_accepts(installation, name):
    installation.wait_until(installation.web, name, lambda: installation.send(name, pix("pix.charge.paid")) == 200)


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


def test_an_error_in_the_name_keeps_the_secret_in_the_browser(installation, page_as):
    make_source("pix")
    page = page_as("admin")
    page.goto("/sources/new/")
    page.get_by_label("Name").fill("PIX")
    expect(page.get_by_label("Provider")).to_have_value("")
    page.get_by_label("Provider").select_option("minhakonta")
    page.get_by_label("Secret").fill(wire.SECRET)
    page.get_by_role("button", name="Add the source").click()
    expect(page.get_by_text("There is already a source named pix")).to_be_visible()
    page.get_by_label("Name").fill("pix-2")
    page.get_by_role("button", name="Add the source").click()
    expect(page.get_by_role("heading", name="Waiting for the first delivery")).to_be_visible()
    assert list(sources.named("pix-2").active_secrets().values()) == [wire.SECRET]

    installation.providers["pix-2"] = "minhakonta"
    wait_until_it_accepts(installation, "pix-2")
    expect(page.locator("#secrets")).to_contain_text("In use")


def test_an_edit_after_the_preview_is_previewed_and_then_saved(installation, page_as):
    source, page = make_source(), page_as("admin")
    page.goto(f"/sources/{source.pk}/reading/?scale=4&fee=tariff")
    page.get_by_label("fee", exact=True).press("Enter")  # Previews, and saves nothing.
    expect(page).to_have_url(re.compile("amount=&"))
    page.get_by_label("fee", exact=True).fill("tarifa")
    page.get_by_role("button", name="Save and rebuild").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    page.get_by_role("button", name="Save and rebuild").click()
    expect(page.locator("#rebuild")).to_be_visible()
    source.refresh_from_db()
    assert (source.field_paths, source.rebuilds.count()) == ({"fee": ["tarifa"]}, 1)


def test_the_url_of_a_source_answers_404_from_the_start_of_its_removal(installation):
    source = sources.add_source(Actor.cli(), "pix", "minhakonta", wire.SECRET)
    installation.providers["pix"] = "minhakonta"
    Source.objects.update(offline_until=timezone.now() + timedelta(minutes=1))
    installation.start_web()
    assert installation.send("pix", pix("pix.charge.paid")) == 404
    Source.objects.update(offline_until=timezone.now(), archived_at=timezone.now())
    wait_until_it_accepts(installation, "pix")
    assert source.deliveries.count() == 1
