"""The Chromium on PATH. A test fails if its page logs an error, throws, or breaks the content security policy."""

import shutil

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from ingest.models.people import User

PATIENCE_MS = 60_000
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: while Playwright runs, its event loop occupies the tests' thread."""
    if not CHROMIUM:
        pytest.skip("Browser tests need Chromium on PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def console_errors():
    """What the page has logged. A test that provokes an error asserts on this list and then clears it."""
    return []


@pytest.fixture
def page(chromium, installation, console_errors):
    """Signed out. `page.goto("/events/")` goes to the installation, whose web server the test must start."""
    context = chromium.new_context(base_url=installation.url, locale="en-US", viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    # Chromium reports violations of the policy as console errors.
    context.on("console", lambda message: console_errors.append(message.text) if message.type == "error" else None)
    context.on("weberror", lambda error: console_errors.append(str(error.error)))
    yield context.new_page()
    logged = list(console_errors)
    context.close()
    assert logged == []


@pytest.fixture
def page_as(page, installation):
    """`page_as("finance")` starts the web server if need be, and gives the page signed in as a user of that role."""

    def sign_in(role):
        if not (installation.web and installation.web.running):
            installation.start_web()
        client = Client()
        client.force_login(User.objects.get_or_create(username=role, defaults={"role": role})[0])
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": installation.url}])
        return page

    return sign_in
