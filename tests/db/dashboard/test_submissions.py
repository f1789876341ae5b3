"""Forms that are sent twice, refused, or sent from a page that is out of date."""

import json
import re
from html import unescape

import pytest

from ingest.actions import people, sources
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.people import Token, User
from tests.db.dashboard.reader import hidden_fields, words
from tests.db.dashboard.routes import client_of
from tests.histories import pix, receive


def draft_of(response):
    found = re.search(r'<script id="refused-form"[^>]*>(.*?)</script>', response.text)
    return found and json.loads(found[1])


def test_reloading_a_new_tokens_page_makes_no_second_token(admin):
    form = hidden_fields(admin.get("/tokens/new/")) | {"name": "erp", "role": "finance"}
    assert admin.post("/tokens/new/", form).context["secret"]
    again = admin.post("/tokens/new/", form, follow=True)
    assert again.redirect_chain == [("/tokens/", 302)]
    assert "had already been sent" in words(again)
    assert Token.objects.count() == 1

    admin.post("/tokens/new/", form | hidden_fields(admin.get("/tokens/new/")))
    assert Token.objects.count() == 2


def test_any_form_sent_twice_acts_once_and_leads_to_the_same_page(admin, source):
    form = hidden_fields(admin.get(f"/sources/{source.pk}/"))
    first, second = (admin.post(f"/sources/{source.pk}/recover/", form) for _ in range(2))
    assert first["Location"] == second["Location"]
    assert source.recoveries.count() == 1


def test_a_refused_form_can_be_sent_again_unchanged(admin, source):
    only = sources.add_secret(Actor.cli(), source, "first")
    page, action = f"/sources/{source.pk}/", f"/sources/{source.pk}/secrets/{only.pk}/retire/"
    form = hidden_fields(admin.get(page))
    assert "only active secret" in words(admin.post(action, form, follow=True, HTTP_REFERER=f"http://testserver{page}"))
    sources.add_secret(Actor.cli(), source, "second")
    assert "The secret is retired" in words(admin.post(action, form, follow=True))


def test_a_refused_forms_page_gets_what_was_typed_once_but_no_secret(admin, source):
    page, typed = f"/sources/{source.pk}/", {"reason": "</script>" + "x" * 2000}
    sent = typed | {"secret": "hush", "password": "hush"}
    shown = admin.post(f"{page}accept-stale/", sent, follow=True, HTTP_REFERER=f"http://testserver{page}")
    assert draft_of(shown)["values"] == {"reason": [typed["reason"]]}
    assert not draft_of(admin.get(page))


def test_what_was_typed_outlasts_an_ended_session(client, source):
    page = f"/sources/{source.pk}/settings/"
    client.post(page, {"tolerance": "77"}, HTTP_REFERER=f"http://testserver{page}")
    client.force_login(User.objects.create(username="admin", role="admin"))
    assert not draft_of(client.get("/"))
    assert draft_of(client.get(page))["values"] == {"tolerance": ["77"]}


@pytest.mark.parametrize(("site", "kept"), [("same-origin", True), ("cross-site", False)])
def test_an_expired_form_is_kept_only_if_it_came_from_our_page(source, site, kept):
    admin, page = client_of("admin", enforce_csrf_checks=True), f"/sources/{source.pk}/settings/"
    headers = {"Referer": f"http://testserver{page}", "Sec-Fetch-Site": site}
    refused = admin.post(page, {"tolerance": "77"}, headers=headers)
    assert (refused.status_code, f'href="{page}"' in refused.text) == (403, True)
    assert bool(draft_of(admin.get(page))) == kept


def test_an_open_form_does_not_enable_a_user_who_was_disabled_meanwhile(admin):
    clerk = User.objects.create_user("clerk")
    page = f"/users/{clerk.pk}/"
    form = hidden_fields(admin.get(page)) | {"role": "finance", "is_active": "on"}
    people.change_user(Actor.cli(), clerk, "support", "", is_active=False, scope=None)

    back = admin.post(page, form)
    assert "someone changed this" in words(back)
    assert "It is now: No" in words(back)
    assert [back.context["form"][name].value() for name in ("role", "is_active")] == ["finance", False]
    assert User.objects.filter(pk=clerk.pk, role="support", is_active=False).exists()

    admin.post(page, hidden_fields(back) | {"role": "finance"})
    assert User.objects.filter(pk=clerk.pk, role="finance", is_active=False).exists()


def test_enabling_a_user_again_revives_no_session(support, finance):
    User.objects.update(password="!")
    for client, name in ((support, "support"), (finance, "finance")):
        client.force_login(User.objects.get(username=name))
    for is_active in (False, True):
        people.change_user(Actor.cli(), User.objects.get(username="support"), "support", "", is_active, scope=None)
    assert [client.get("/events/").status_code for client in (support, finance)] == [302, 200]


def test_two_people_who_edit_one_setting_see_each_others_value(admin, source):
    page = f"/sources/{source.pk}/settings/"
    form = hidden_fields(admin.get(page)) | {"time_zone": source.time_zone, "tolerance": "60", "allowed_networks": ""}
    sources.configure(Actor.cli(), source, source.time_zone, 900, ["10.0.0.0/8", "192.0.2.0/24"])
    back = admin.post(page, form)
    assert "It is now: 900" in words(back)
    assert back.context["form"]["tolerance"].value() == "60"
    assert "10.0.0.0/8\n192.0.2.0/24</textarea>" in unescape(back.text)
    assert AuditEntry.objects.filter(action="source.configure").count() == 1


def test_a_unit_that_changed_since_the_page_showed_it_is_not_confirmed(admin, source):
    receive(source, pix("pix.charge.paid"))
    page = f"/sources/{source.pk}/"
    form = hidden_fields(admin.get(page), f"{page}unit/")
    source.scale = 2
    source.save()
    assert "changed after you opened" in words(admin.post(f"{page}unit/", form, follow=True))
    admin.post(f"{page}unit/", hidden_fields(admin.get(page), f"{page}unit/"))
    assert AuditEntry.objects.get(action="source.confirm_unit").details == {"scale": 2}
