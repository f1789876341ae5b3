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
            NO_PROXY="localhost",
        )
        installation.start_web()
        # The provider's page asks a CDN for its styles.
        page.route(lambda url: url.startswith("https:"), lambda route: route.fulfill(body=""))
        page.route("**/favicon.ico", lambda route: route.fulfill(body=""))

        def sign_in(email, verified=True):
            claims = {"email": email, "email_verified": verified}
            installation.http.put(f"{issuer}/users/someone", json=claims).raise_for_status()
            page.goto("/events/")
            page.get_by_role("button", name="Sign in with Company").click()
            page.locator("input[name=sub]").fill("someone")
            page.keyboard.press("Enter")

        yield sign_in


def test_only_a_listed_user_with_a_verified_address_gets_in(sign_in, page):
    for email, verified, refusal in [
        ("stranger@example.com", True, "No user here has your e-mail address"),
        ("clerk@example.com", False, "did not give a verified e-mail address"),
        ("former@example.com", True, "This account is switched off"),
    ]:
        sign_in(email, verified)
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    assert User.objects.count() == 2

    sign_in("clerk@example.com")
    expect(page).to_have_url("/events/")
    assert list(AuditEntry.objects.values_list("actor", "action")) == [("clerk", "user.sign_in")]
