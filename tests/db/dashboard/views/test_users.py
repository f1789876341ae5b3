import pytest
from django.test import Client

from ingest.models.audit import AuditEntry
from ingest.models.people import Token, User


def test_an_admin_adds_a_user_and_changes_their_role(admin):
    admin.post("/users/new/", {"name": "clerk", "role": "support", "password": "a long enough pass phrase"})
    clerk = User.objects.get(username="clerk")
    assert clerk.check_password("a long enough pass phrase")
    admin.post(f"/users/{clerk.pk}/", {"role": "finance", "is_active": "on"})
    entry = AuditEntry.objects.get(action="user.change")
    assert (entry.actor, entry.via, entry.details) == ("admin", "browser", {"role": ["support", "finance"]})
    assert b"Finance" in admin.get("/users/", {"username": "CLE"}).content


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "ADMIN", "email": "a@example.com"}, "already has this name"),
        ({"name": "clerk", "password": "short"}, "too short"),
        ({"name": "clerk"}, "cannot sign in"),
        ({"name": "<b>", "email": "a@example.com"}, "valid username"),
    ],
)
def test_a_user_that_cannot_be_added_says_why(admin, fields, message):
    assert message in admin.post("/users/new/", {"role": "support", **fields}).text
    assert User.objects.count() == 1


@pytest.mark.parametrize("change", [{"role": "support", "is_active": "on"}, {"role": "admin"}])
def test_the_only_admin_cannot_be_removed(admin, change):
    path = f"/users/{User.objects.get().pk}/"
    assert "the only admin" in admin.post(path, change, follow=True, HTTP_REFERER=f"http://testserver{path}").text
    assert User.objects.filter(role="admin", is_active=True).exists()


def test_a_token_is_shown_once_kept_hashed_and_can_be_revoked(admin):
    secret = admin.post("/tokens/new/", {"name": "erp", "role": "finance"}).context["secret"]
    program = Client(headers={"Authorization": f"Bearer {secret}"})
    assert program.get("/api/v1/status").status_code == 200
    listed = admin.get("/tokens/").text
    assert listed.count("csrfmiddlewaretoken") == 3  # Search, sign-out, and the row's button.
    assert secret not in listed + str([*Token.objects.values(), *AuditEntry.objects.values()])
    token = Token.objects.get(last_used_at__isnull=False)
    admin.post(f"/tokens/{token.pk}/revoke/")
    assert program.get("/api/v1/status").status_code == 401
