from urllib.parse import parse_qsl, urlsplit

import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from ingest.models.audit import AuditEntry
from ingest.models.people import User


@pytest.fixture
def sign_in(installation, page):
    User.objects.create_user("clerk", "Clerk@example.com", role="finance")
    User.objects.create_user("former", "former@example.com", is_active=False)
    with run_server_in_thread() as provider:
        issuer = f"http://localhost:{provider.server_port}"
        installation.env.update(
            RECIBO_OIDC_ISSUER=issuer,
            RECIBO_OIDC_CLIENT_ID="recibo",
            RECIBO_OIDC_CLIENT_SECRET="secret",
            RECIBO_OIDC_NAME="Company",
            RECIBO_REQUIRE_SECOND_FACTOR="all",
            RECIBO_OIDC_HAS_SECOND_FACTOR="1",
            NO_PROXY="localhost",
        )
        installation.start_web()
        # The provider's page asks a CDN for its styles.
        page.route(lambda url: url.startswith("https:"), lambda route: route.fulfill(body=""))
        page.route("**/favicon.ico", lambda route: route.fulfill(body=""))

        def sign_in(email, verified=True, consents=True):
            claims = {"email": email} | ({} if verified is None else {"email_verified": verified})
            installation.http.put(f"{issuer}/users/someone", json=claims).raise_for_status()
            page.goto("/events/")
            page.get_by_role("button", name="Sign in with Company").click()
            page.wait_for_url(f"{issuer}/**")
            asked = dict(parse_qsl(urlsplit(page.url).query))
            if consents:
                page.locator("input[name=sub]").fill("someone")
                page.keyboard.press("Enter")
            return asked

        yield sign_in


def test_only_a_listed_user_with_a_verified_address_gets_in(sign_in, page):
    for email, verified, refusal in [
        ("stranger@example.com", True, "No user here has your e-mail address"),
        ("clerk@example.com", False, "did not give a verified e-mail address"),
        ("clerk@example.com", None, "did not give a verified e-mail address"),
        ("former@example.com", True, "This account is switched off"),
    ]:
        sign_in(email, verified)
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    assert User.objects.count() == 2

    sign_in("clerk@example.com")
    expect(page).to_have_url("/events/")
    assert list(AuditEntry.objects.values_list("actor", "action")) == [("clerk", "user.sign_in")]


def test_a_refusal_at_the_provider_and_a_callback_that_is_not_this_sign_ins_let_nobody_in(sign_in, page):
    def is_turned_away():
        expect(page.get_by_role("alert")).to_contain_text("did not work")
        page.goto("/events/")
        expect(page).to_have_url("/accounts/login/?next=/events/")

    asked = sign_in("clerk@example.com", consents=False)
    assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
    page.get_by_role("button", name="Deny").click()
    is_turned_away()

    state = sign_in("clerk@example.com", consents=False)["state"]
    page.goto(f"/accounts/oidc/callback/?code=never-issued&state={state}")
    is_turned_away()

    with page.expect_request(lambda request: "/oidc/callback/" in request.url) as callback:
        sign_in("clerk@example.com")
    expect(page).to_have_url("/events/")
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url("/accounts/login/")
    page.goto(callback.value.url)  # From the browser's history.
    is_turned_away()
    assert AuditEntry.objects.filter(action="user.sign_in").count() == 1
