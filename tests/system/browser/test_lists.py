import pytest
from django.contrib.sessions.models import Session
from django.db.models import Value
from django.db.models.functions import Concat
from django.utils import timezone
from playwright.sync_api import expect

from ingest.models.people import User
from tests.histories import make_source, pix, receive


@pytest.fixture
def source(installation):
    source = make_source()
    receive(source, *(pix("pix.charge.paid", number) for number in range(1, 61)))
    return source


def filter_by(page, external_id):
    page.get_by_label("External id").fill(external_id)
    page.keyboard.press("Enter")


def test_back_and_reload_keep_the_filter_and_store_nothing(source, page_as):
    page = page_as("support")
    rows = page.locator("tbody tr")
    page.goto("/events/")
    filter_by(page, "order-7")
    expect(rows).to_have_count(1)
    expect(page).to_have_url("/events/?external_id=order-7")

    rows.get_by_text("pix.charge.paid").click()
    expect(page.get_by_role("heading", name="Payload")).to_be_visible()
    for move in (page.go_back, page.reload):
        move()
        expect(rows).to_have_count(1)
        expect(page.get_by_label("External id")).to_have_value("order-7")
    page.go_back()
    expect(rows).to_have_count(50)
    expect(page.get_by_label("External id")).to_have_value("")

    filter_by(page, "order-8")
    expect(rows).to_have_count(1)
    page.go_back()
    expect(rows).to_have_count(50)
    assert "order-" not in page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def test_a_session_that_expires_in_an_htmx_action_leads_to_the_full_sign_in_page_and_back(source, page_as):
    user = User.objects.create_user("support", password="a long enough pass phrase", role="support")
    page = page_as(user.role)
    path = f"/events/{source.events.first().pk}/"
    page.goto(path)
    Session.objects.update(expire_date=timezone.now())
    page.get_by_role("button", name="Reveal personal data").click()

    expect(page).to_have_url(f"/accounts/login/?next={path}")
    expect(page.get_by_role("navigation")).to_have_count(0)
    page.get_by_label("Username").fill("support")
    page.get_by_label("Password").fill("a long enough pass phrase")
    page.keyboard.press("Enter")
    expect(page).to_have_url(path)


def test_new_rows_appear_at_the_top_and_wait_for_a_reader_who_has_scrolled(source, page_as):
    page = page_as("support")
    first = page.locator("tbody tr").first
    page.goto("/events/")
    receive(source, pix("pix.charge.paid", 61))
    expect(first).to_contain_text("order-61")

    page.evaluate("scrollTo(0, 600)")
    place = page.get_by_text("order-40").bounding_box()
    receive(source, pix("pix.charge.paid", 62))
    fresh = page.get_by_role("button", name="Show new rows")
    expect(fresh).to_be_visible()
    assert page.get_by_text("order-40").bounding_box() == place
    fresh.click()
    expect(first).to_contain_text("order-62")
    expect(first).to_be_in_viewport()


def test_paging_sorting_and_the_keyboard(source, page_as):
    page = page_as("support")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/events/")
    page.get_by_role("link", name="Received").click()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_contain_text([f"order-{number}" for number in range(51, 61)])
    page.get_by_role("button", name="Copy order-51").press("Enter")
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "order-51"
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_failed_request_shows_an_error(source, installation, page_as, console_errors):
    page = page_as("support")
    page.goto(f"/events/{source.events.first().pk}/")
    page.context.clear_cookies(name="csrftoken")
    page.get_by_role("button", name="Reveal personal data").click()
    expect(page.get_by_text("This page was out of date")).to_be_visible()

    installation.web.stop()
    page.get_by_role("button", name="Reveal personal data").click()
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.close()
    assert any("403" in error for error in console_errors)
    console_errors.clear()


def test_an_empty_list_shows_its_first_row(installation, page_as):
    source, page, errors = make_source(), page_as("support"), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto("/events/")
    receive(source, pix("pix.charge.paid"))
    expect(page.locator("tbody tr")).to_contain_text("order-1")
    assert errors == []


@pytest.mark.parametrize(("language", "width"), [("en", 1366), ("pt-BR", 1440), ("pt-BR", 1280)])
def test_a_payment_with_many_badges_does_not_push_columns_off_a_laptops_screen(source, page_as, language, width):
    source.payments.update(
        flags=["paid_twice", "unconfirmed"],
        dispute="open",
        counterparty="Transportes Guimarães e Conceição do Brasil Ltda",
        amount=4_275_100,
    )
    source.payments.update(external_id=Concat(Value("tesouraria-"), "external_id"))
    source.name = "demo-minhakonta"
    source.save()
    page = page_as("support")
    page.set_viewport_size({"width": width, "height": 768})
    User.objects.update(language=language.lower())
    page.goto("/payments/")
    assert page.locator("html").get_attribute("lang").lower() == language.lower()
    assert page.locator("#results > .table-wrap").evaluate("table => table.scrollWidth - table.clientWidth") == 0
