import time
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, hotp_value
from django.contrib.sessions.models import Session
from django.test import Client
from django.utils import timezone

from dashboard.common import second_factor
from ingest.actions import people
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry

PASSWORD = "a long enough pass phrase"


@pytest.fixture
def user(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return people.add_user(Actor.cli(), "Clerk", "support", PASSWORD)


def sign_in(client, password=PASSWORD, name="clerk", query=""):
    return client.post(f"/accounts/login/{query}", {"login": name, "password": password})


def is_in(client):
    return client.get("/events/").status_code == 200


def actions():
    return list(AuditEntry.objects.order_by("id").values_list("action", flat=True))[1:]


def code(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def test_signing_in_returns_to_the_page_and_never_to_another_site(user):
    assert sign_in(Client(), query="?next=/events/%3Ftype%3Dx")["Location"] == "/events/?type=x"
    assert sign_in(Client(), query="?next=https://elsewhere.example/")["Location"] == "/"


def test_failures_are_throttled_and_audited_without_what_was_typed(user, client):
    sign_in(client, name=PASSWORD)
    for _ in range(5):
        sign_in(client, "wrong")
    assert b"Too many failed login attempts" in sign_in(client).content
    assert not is_in(client)
    assert actions() == ["user.sign_in_failed"] * 5


@pytest.mark.parametrize("path", ["signup/", "3rdparty/signup/", "password/reset/", "email/"])
def test_nobody_can_sign_up(db, client, path):
    assert client.get(f"/accounts/{path}").status_code == 404


def test_a_session_ends_at_a_fixed_time_however_busy(user, client):
    sign_in(client)
    end = Session.objects.get().expire_date
    assert timedelta(hours=11) < end - timezone.now() <= timedelta(hours=12)
    session = client.session
    session["written"] = True
    session.save()
    assert Session.objects.get().expire_date == end
    Session.objects.update(expire_date=timezone.now())
    assert not is_in(client)


def test_switching_a_user_off_ends_their_session(user, client):
    sign_in(client)
    people.change_user(Actor.cli(), user, "support", "", is_active=False, scope=None)
    assert not is_in(client)
    assert b"switched off" in client.get(sign_in(client)["Location"]).content


def test_a_reset_ends_the_sessions(user, client):
    sign_in(client)
    people.reset_password(Actor.cli(), user, "another long pass phrase")
    assert not is_in(client)


def test_a_user_changes_their_password(user, client):
    sign_in(client)
    new = "another long pass phrase"
    client.post("/accounts/password/", {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert actions() == ["user.sign_in", "user.change_password"]
    assert sign_in(Client(), new).status_code == 302


@pytest.mark.django_db(transaction=True)  # allauth reports the change on commit.
def test_with_an_authenticator_the_password_is_not_enough(user, client):
    sign_in(client)
    assert client.get("/accounts/authenticator/on/")["Location"].startswith("/accounts/confirm/")
    client.post("/accounts/confirm/", {"password": PASSWORD})
    secret = client.get("/accounts/authenticator/on/").context["form"].secret
    recovery = client.post("/accounts/authenticator/on/", {"code": code(secret)}, follow=True).context["unused_codes"]
    assert secret not in str(list(Authenticator.objects.values())) + str(dict(client.session))
    assert "user.add_second_factor" in actions()

    for proof in (lambda: code(secret), lambda: recovery[0]):
        other = Client()
        assert sign_in(other)["Location"] == "/accounts/code/"
        assert other.post("/accounts/code/", {"code": "abcdef"}).status_code == 200
        assert not is_in(other)
        other.post("/accounts/code/", {"code": proof()})
        assert is_in(other)

    for path in ("", "recovery-codes/new/", "authenticator/off/", "confirm/", "confirm/code/"):
        assert client.get(f"/accounts/{path}").status_code == 200
    client.post("/accounts/authenticator/off/")
    assert not Authenticator.objects.exists()


def test_language_and_zone_follow_the_user(user, client):
    sign_in(client)
    assert client.get("/events/", headers={"Accept-Language": "es"})["Content-Language"] == "es-co"
    client.post("/accounts/", {"language": "pt-br", "time_zone": "America/Bogota"})
    assert client.get("/events/", headers={"Accept-Language": "es"})["Content-Language"] == "pt-br"
    assert timezone.get_current_timezone_name() == "America/Bogota"


def set_up_authenticator(client):
    secret = client.get("/accounts/authenticator/on/").context["form"].secret
    client.post("/accounts/authenticator/on/", {"code": code(secret)})
    return secret


@pytest.mark.parametrize("required", [["all"], ["admin", "support"]])
def test_a_required_second_factor_is_set_up_before_any_page_opens_and_cannot_be_removed(
    user, client, settings, required
):
    sign_in(client)
    settings.RECIBO_REQUIRE_SECOND_FACTOR = ["finance"]
    assert is_in(client)
    settings.RECIBO_REQUIRE_SECOND_FACTOR = required
    assert client.get("/events/")["Location"] == client.post("/search/")["Location"] == "/accounts/authenticator/on/"
    client.post("/accounts/confirm/", {"password": PASSWORD})
    assert "needs an authenticator app" in client.get("/events/", follow=True).text
    set_up_authenticator(client)
    client.post("/accounts/authenticator/off/")
    assert is_in(client)
    people.reset_second_factor(Actor.cli(), user)
    assert not is_in(client)


def test_someone_with_no_password_can_set_one_up_unless_their_identity_provider_is_trusted_with_it(
    db, client, settings
):
    client.force_login(people.add_user(Actor.cli(), "sso", "support", None))
    settings.RECIBO_REQUIRE_SECOND_FACTOR, settings.RECIBO_OIDC_HAS_SECOND_FACTOR = ["all"], True
    assert not is_in(client)
    session = client.session
    session[second_factor.THROUGH_OIDC] = True
    session.save()
    assert is_in(client)
    settings.RECIBO_OIDC_HAS_SECOND_FACTOR = False
    assert not is_in(client)
    set_up_authenticator(client)
    assert is_in(client)


def test_a_password_gives_no_credit_for_the_identity_providers_second_factor(user, client, settings):
    settings.RECIBO_REQUIRE_SECOND_FACTOR, settings.RECIBO_OIDC_HAS_SECOND_FACTOR = ["all"], True
    sign_in(client)
    assert client.get("/events/")["Location"] == "/accounts/authenticator/on/"


def test_a_new_password_lifts_the_lock(user, client):
    for _ in range(5):
        sign_in(client, "wrong")
    people.reset_password(Actor.cli(), user, PASSWORD)
    sign_in(client)
    assert is_in(client)


def test_wrong_codes_are_audited_and_a_reset_lifts_their_lock(user, client):
    TOTP.activate(user, secret := "A" * 32)
    sign_in(client)
    for _ in range(5):
        client.post("/accounts/code/", {"code": "abcdef"})
    assert "Too many failed" in client.post("/accounts/code/", {"code": code(secret)}).text
    assert actions() == ["user.code_failed"] * 5
    people.reset_password(Actor.cli(), user, PASSWORD)
    sign_in(client)
    client.post("/accounts/code/", {"code": code(secret)})
    assert is_in(client)
