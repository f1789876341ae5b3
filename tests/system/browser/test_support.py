from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.histories import make_source, pix, receive


def test_from_a_punctuated_cpf_to_the_verdict(installation, page_as):
    source = make_source()
    receive(source, pix("pix.payout.held", recipient_document="52998224725"), pix("pix.payout.confirmed", 2))
    page = page_as("support")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto("/events/")
    page.keyboard.press("/")
    page.keyboard.type(" 529.982.247-25 ")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Do not resend.")

    page.locator("#customer").get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("Your payment is in a routine review.")

    page.get_by_label("Add a note").fill("Told her to wait")
    expect(page.locator("#details")).not_to_contain_text("52998224725")
    page.get_by_role("button", name="Reveal personal data").click()
    expect(page.locator("#details")).to_contain_text("52998224725")
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator(".note")).to_contain_text("Told her to wait")
    expect(page.get_by_label("Add a note")).to_be_empty()

    receive(source, pix("pix.payout.failed", reason_code="AC07"))
    expect(page.locator("#verdict")).to_contain_text("Rejected because the account is closed (AC07).")

    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    traces = " ".join([*addresses, stored, installation.log])
    assert "529.982" not in traces and "52998224725" not in traces and "Do not resend" not in stored


def test_an_open_page_follows_a_resend_and_a_draft_outlives_the_session(installation, page_as):
    source = make_source()
    [failed] = receive(source, pix("pix.payout.failed", reason_code="AB03"))
    page = page_as("support")
    page.goto(f"/payments/{failed.payment_id}/")
    expect(page.locator("#verdict")).to_contain_text("It is safe to try again.")
    page.get_by_label("Add a note").fill("Half written")
    receive(source, pix("pix.payout.confirmed", 2, external_id="order-1"))
    expect(page.locator("#verdict")).to_contain_text("was paid. Do not try again.")
    expect(page.locator("#reply")).to_contain_text("Another attempt was paid.")
    expect(page.get_by_label("Add a note")).to_be_focused()

    Session.objects.all().delete()
    page.get_by_role("button", name="Save the note").click()
    page.wait_for_url("**/accounts/login/**")
    page_as("support").goto(f"/payments/{failed.payment_id}/")
    expect(page.get_by_label("Add a note")).to_have_value("Half written")
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator(".note")).to_contain_text("Half written")
    page.reload()
    expect(page.get_by_label("Add a note")).to_be_empty()


def test_from_an_event_with_a_problem_to_its_rebuilt_payment(installation, page_as):
    [event] = receive(make_source(), {"event_type": "pix.charge.paid", "pix": {"id": "E1"}, "amount": 3000})
    page = page_as("admin")
    page.goto(f"/events/{event.pk}/")
    page.get_by_role("link", name="Correct the reading").click()
    page.get_by_label("end_to_end_id").fill("pix.id")
    page.get_by_label("Unit of amounts").select_option(label="300000 is R$3,000.00")
    page.get_by_role("button", name="Preview the effect").click()
    expect(page.locator("#preview")).to_contain_text("R$30.00")
    page.get_by_role("button", name="Save and rebuild").click()
    expect(page.locator("#rebuild")).to_contain_text("0 of 1")
    installation.start_worker()
    page.get_by_role("link", name="See the payments").click(timeout=120_000)
    expect(page.get_by_role("group", name="Totals by currency")).to_contain_text("R$30.00")
