"""Follows every link of an installation that has markup in every outside field."""

from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve

from tests.db.dashboard.routes import client_of, routes
from tests.planted import crawl, plant
from tests.system.browser.phone import PHONE, cut_off

MARKUP = "'\"></pre></title><img src=x onerror=alert(1)>"
RULES = {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}  # Only colours differ.


def faults_of(page):
    for scheme, options in RULES.items():
        page.emulate_media(color_scheme=scheme)
        for violation in Axe().run(page, options={"resultTypes": ["violations"], **options}).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                yield f"{violation['id']} in {scheme}: {violation['nodes'][0]['html'][:200]}"
    if page.locator("img[src=x]").count():
        yield "outside text became markup"
    size = page.viewport_size
    page.set_viewport_size(PHONE)
    yield from cut_off(page)
    page.set_viewport_size(size)


def crawled(installation):
    """Gives an address for each look that a page can have."""
    plant(installation, MARKUP)
    installation.worker.stop()
    client, examples, reached, faults = client_of("admin"), {}, set(), []
    for url, response, text in crawl(client):
        route = resolve(urlsplit(url).path).route
        reached.add(route)
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            if 'name="reveal"' in text:
                text += client.post(url, {"reveal": "1"}).text
            if "<img src=x" in text:
                faults.append(f"{url}: outside text is not escaped")
            if "<!DOCTYPE" in text:  # One page for each choice of templates.
                examples.setdefault((route, frozenset(template.name for template in response.templates)), url)
    assert "&lt;img src=x" in client.get("/events/").text
    for route in routes():
        if route.permission and route.pattern not in reached:
            response = client.get(route.path())
            if response.status_code == 200 and "<!DOCTYPE" in response.text:
                faults.append(f"{route.pattern}: no link leads to this page")
            elif b"<img src=x" in b"".join(response):  # Such as a fragment that is asked for only during long work.
                faults.append(f"{route.pattern}: outside text is not escaped")
    assert not faults, "\n".join(faults)
    return examples.values()


def test_markup_stays_text(installation):
    assert crawled(installation)


@pytest.mark.long
def test_axe_finds_nothing_serious_and_a_phone_cuts_nothing_off(installation, page, page_as):
    examples = crawled(installation)
    page.goto("/accounts/login/")
    faults = [f"sign-in: {fault}" for fault in faults_of(page)]
    page_as("admin")
    for url in examples:
        page.goto(url)
        faults += [f"{url}: {fault}" for fault in faults_of(page)]
    assert not faults, "\n".join(faults)
