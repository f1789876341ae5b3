import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from dashboard.common.navigation import SIDEBAR
from ingest.actions import tokens
from ingest.actions.audit import Actor
from ingest.models.people import User
from tests.db.dashboard.arrivals import arrive
from tests.histories import make_source, mono, pix, receive
from tests.system.browser.phone import PHONE, cut_off


@pytest.mark.long
def test_every_list_shows_large_amounts_and_its_actions_with_no_sideways_scrolling(installation, page_as):
    source, now = make_source("tesouraria-minhakonta-principal"), timezone.now().isoformat()
    receive(source, pix("pix.charge.paid", external_id="pedido-" + "7" * 60, amount=987_654_321_000))
    arrive(source, secret="wrong")
    large = mono("bank_transfer_approved", amount=98_765_432_109_800, updated_at=now) | {"timestamp": now}
    receive(make_source("mono", "mono"), large)
    tokens.add_token(Actor.cli(), "o sistema de contas a pagar", "finance")
    page = page_as("admin")
    User.objects.update(language="pt-br")

    page.goto("/payments/")
    expect(page.get_by_role("group", name="Totais por moeda")).to_contain_text("987.654.321.098,00")
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.get_by_role("group", name="Totais por moeda").evaluate("one => one.scrollWidth - one.clientWidth") == 0

    page.set_viewport_size(PHONE)
    faults = {}
    for name in (name for _heading, pages in SIDEBAR for name in pages):
        page.goto(reverse(name))
        expect(page.locator(".htmx-request")).to_have_count(0)
        faults |= dict.fromkeys(cut_off(page), name)
    assert faults == {}

    page.goto("/tokens/")
    expect(page.get_by_role("button", name="Revogar")).to_be_in_viewport(ratio=1)
    page.goto("/payments/?source=mono")
    expect(page.locator("tr[data-href] [data-label=Valor]")).to_contain_text("987.654.321.098,00")
    expect(page.get_by_role("link", name="Valor")).to_be_visible()  # Sorting.
