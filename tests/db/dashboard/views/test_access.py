"""Giving out sources, and tokens with their owners."""

import io
from datetime import timedelta
from importlib import import_module

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from ingest.actions import disputes, people
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.tokens import add_token
from ingest.models.audit import AuditEntry
from ingest.models.people import Token, User
from ingest.scope import limited_to
from tests.db.dashboard.routes import client_of
from tests.histories import make_source, pix, receive
from tests.runs import make_handler


@pytest.fixture
def other(source):
    """`pix` and `other` have one payment each."""
    other = make_source("other")
    receive(source, pix("pix.payout.confirmed", 1))
    receive(other, pix("pix.payout.confirmed", 2))
    return other


@pytest.fixture
def local(source, other):
    """An admin of `pix` alone."""
    User.objects.create_user("local", role="admin", scope=[source.pk])
    return client_of("local")


def get(secret, path="/api/v1/payments"):
    return Client(headers={"Authorization": f"Bearer {secret}"}).get(path)


def sources_of(secret):
    return {payment["source"] for payment in get(secret).json()["results"]}


def change(name, **changes):
    user = User.objects.get(username=name)
    stored = {"role": user.role, "email": "", "is_active": user.is_active, "scope": user.scope}
    people.change_user(Actor.cli(), user, **stored | changes)


def test_an_admin_limits_a_user_who_is_signed_in(admin, other):
    User.objects.create_user("support")
    support = client_of("support")
    path, form = f"/users/{User.objects.get(username='support').pk}/", {"role": "support", "is_active": "on"}
    assert "either All or some" in admin.post(path, form | {"scope": ["*", "pix"]}).text
    admin.post(path, form | {"scope": ["pix"]})
    assert AuditEntry.objects.get(action="user.change").details == {"sources": ["pix"]}
    assert "at least one source" in admin.post(path, form).text
    assert "order-1" in support.get("/payments/").text and "order-2" not in support.get("/payments/").text
    admin.post(path, form | {"scope": ["*"]})
    assert "order-2" in support.get("/payments/").text


def test_a_user_whose_only_source_is_gone_sees_nothing_even_after_a_save(admin, other):
    user = User.objects.create_user("left", scope=[other.pk + 1])
    assert admin.post(f"/users/{user.pk}/", {"role": "finance", "is_active": "on"}).status_code == 302
    assert "order-" not in client_of("left").get("/payments/").text


def test_the_only_admin_of_all_sources_cannot_be_limited(admin, local, source):
    with pytest.raises(ActionError, match="only admin"):
        change("admin", scope=[source.pk])


def test_an_admin_of_some_sources_cannot_reach_beyond_them(admin, local, source):
    me, boss = (User.objects.get(username=name) for name in ("local", "admin"))
    for wider in (["*"], ["other"], ["pix", "other"], []):
        local.post(f"/users/{me.pk}/", {"role": "admin", "is_active": "on", "scope": wider})
        local.post("/users/new/", {"name": "new", "role": "admin", "email": "a@example.com", "scope": wider})
        local.post("/tokens/new/", {"name": "new", "role": "admin", "scope": wider})
    local.post("/tokens/new/", {"name": "new", "role": "admin", "scope": "pix", "owner": boss.pk})
    assert not Token.objects.exists()
    assert [user.scope for user in User.objects.exclude(pk=boss.pk)] == [[source.pk]]
    for action in ("", "password/", "second-factor/"):
        assert local.post(f"/users/{boss.pk}/{action}", {"password": "a long enough phrase"}).status_code == 404
    with limited_to([source.pk]), pytest.raises(ActionError, match="your own sources"):
        people.add_user(Actor.cli(), "new", "admin", None)
    assert sources_of(
        local.post("/tokens/new/", {"name": "new", "role": "admin", "scope": "pix"}).context["secret"]
    ) == {"pix"}


def test_what_affects_every_source_is_refused_with_its_reason(local):
    handler = make_handler()
    assert "/pause/" not in local.get("/handlers/").text
    for path in ("/sources/new/", "/destinations/new/", f"/handlers/{handler.pk}/pause/"):
        response = local.post(path)
        assert response.status_code == 403 and "affects every source" in response.text


def test_work_is_not_given_to_someone_who_cannot_see_it(admin, local, other):
    boss = User.objects.get(username="admin")
    with pytest.raises(ActionError, match="no access"):
        disputes.assign(Actor("admin", "browser", boss), other.payments.get(), User.objects.get(username="local"), 0)


def test_a_token_follows_its_owner_down_and_stops_with_them_for_good(admin, source, other):
    User.objects.create_user("ana", role="admin")
    secret = client_of("ana").post("/tokens/new/", {"name": "erp", "role": "operator"}).context["secret"]
    body = f"/api/v1/deliveries/{source.deliveries.get().pk}/body"
    assert (get(secret, body).status_code, sources_of(secret)) == (200, {"pix", "other"})
    change("ana", role="finance", scope=[source.pk])
    assert (get(secret, body).status_code, get(secret, "/api/v1/statement").status_code) == (403, 403)
    assert sources_of(secret) == {"pix"}
    for is_active in (False, True):
        change("ana", is_active=is_active)
        assert get(secret).status_code == 401
    assert AuditEntry.objects.get(action="token.revoke").subject == "erp"


def test_a_token_expires(admin):
    secret = admin.post("/tokens/new/", {"name": "erp", "role": "support", "days": 1}).context["secret"]
    assert get(secret).status_code == 200
    Token.objects.update(expires_at=Token.objects.get().expires_at - timedelta(days=1))
    assert get(secret).status_code == 401 and "Expired" in admin.get("/tokens/").text


def test_the_upgrade_gives_a_token_to_its_maker_only_if_that_changes_nothing_yet(db):
    makers = {name: User.objects.create_user(name, role="admin") for name in ("stayed", "left", "demoted")}
    secrets = [add_token(Actor(name, "browser", user), name, "admin") for name, user in makers.items()]
    secrets.append(add_token(Actor.cli(), "command", "admin"))
    Token.objects.update(owner=None)
    User.objects.filter(username="left").update(is_active=False)
    User.objects.filter(username="demoted").update(role="support")
    with connection.cursor() as cursor:
        cursor.execute(import_module("ingest.migrations.0019_scope").GIVE_TOKENS_TO_THEIR_MAKERS)
    assert list(Token.objects.exclude(owner=None).values_list("name", "owner__username")) == [("stayed", "stayed")]
    assert [get(secret, "/api/v1/statement").status_code for secret in secrets] == [200] * 4


def command(*words):
    call_command(*words, stdout=(printed := io.StringIO()))
    return printed.getvalue().strip()


def test_the_commands_take_sources_an_owner_and_days(other, tmp_path):
    (tmp_path / "password").write_text("a long enough pass phrase")
    command("user", "add", "ana", "--role=finance", "--source=other", f"--password-file={tmp_path}/password")
    assert sources_of(command("token", "add", "a", "--role=finance", "--owner=ANA", "--days=30")) == {"other"}
    assert Token.objects.get().expires_at > timezone.now() + timedelta(days=29)
    assert sources_of(command("token", "add", "b", "--role=admin", "--source=pix", "--source=other")) == {
        "pix",
        "other",
    }
    assert sources_of(command("token", "add", "c", "--role=admin")) == {"pix", "other"}
    refused = {
        "no source named Pix": ["--source=Pix"],
        "no source named": ["--source="],
        "no user named": ["--owner="],
        "lacks": ["--owner=ana", "--source=pix"],
        "more than its owner": ["--owner=ana", "--role=operator"],
        "from 1 to": ["--days=0"],
    }
    for message, flags in refused.items():
        with pytest.raises(ActionError, match=message):
            command("token", "add", "d", "--role=support", *flags)
    assert Token.objects.count() == 3
