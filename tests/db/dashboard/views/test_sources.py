import json
import re
from html import unescape

import pytest
from django.utils import timezone

from ingest.actions import inbox, sources
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Unread
from ingest.models.sources import Source
from tests.db.dashboard.arrivals import arrive
from tests.harness import wire
from tests.histories import pix, receive

SETTINGS = {"time_zone": "America/Manaus", "tolerance": "600", "allowed_networks": ""}


@pytest.fixture
def source(db):
    return sources.add_source(Actor.cli(), "konta", "minhakonta", wire.SECRET)


def test_a_new_source_gives_its_url_and_the_providers_steps(admin, settings):
    settings.RECIBO_WEBHOOK_URL = "https://hooks.example.com"
    page = admin.post("/sources/new/", {"name": "pix", "provider": "minhakonta", "secret": wire.SECRET}, follow=True)
    assert "Waiting for the first delivery" in page.text and wire.SECRET not in page.text
    request = json.loads(unescape(re.search(r'id="step-2".*?>(.*?)</pre>', page.text, re.DOTALL)[1]))
    assert request["url"] == "https://hooks.example.com/webhooks/pix" and len(request["events"]) == 20

    page = admin.post("/sources/new/", {"name": "colombia", "provider": "mono"}, follow=True)
    assert "Keep its whsec_ prefix" in page.text and "There is no secret yet" in page.text
    assert [source.secret_count for source in admin.get("/sources/").context["sources"]] == [0, 1]


@pytest.mark.parametrize(("name", "says"), [("konta", "already a source"), ("conta são", "without accents")])
def test_a_bad_name_is_explained_and_the_secret_is_not_sent_back(admin, source, name, says):
    page = admin.post("/sources/new/", {"name": name, "provider": "mono", "secret": "whsec_typed"})
    assert says in page.text and "whsec_typed" not in page.text and Source.objects.count() == 1


def test_the_first_amount_is_shown_beside_the_raw_number_until_it_is_confirmed(admin, source):
    path = f"/sources/{source.pk}/"
    receive(source, {"event_type": "webhook.test"}, pix("pix.charge.paid", amount=300_000), pix("pix.charge.paid", 2))
    page = admin.get(f"{path}status/").text
    assert "<strong>300000</strong>" in page and "30.00" in page
    Source.objects.update(scale=2)
    page = admin.get(f"{path}status/").text
    assert "<strong>300000</strong>" in page and "3,000.00" in page
    assert "Is this amount right?" not in admin.post(f"{path}unit/", follow=True).text
    assert AuditEntry.objects.filter(action="source.confirm_unit").exists()


def test_rotation_shows_when_each_secret_last_matched(admin, source):
    path, old = f"/sources/{source.pk}/", source.secrets.get()
    assert "only active secret" in admin.post(f"{path}secrets/{old.pk}/retire/", HTTP_REFERER=path, follow=True).text
    assert "whitespace" in admin.post(f"{path}secrets/", {"secret": "rotated-in "}, follow=True).text
    delivery = arrive(source, secret="rotated-in ")
    Unread.objects.create(delivery=delivery, source=source)
    inbox.read_unread(timezone.now())
    page = admin.post(f"{path}secrets/{old.pk}/retire/", follow=True)
    assert [(at, bool(secret.retired_at)) for secret, at, _in_use in page.context["secrets"]] == [
        (delivery.received_at, False),
        (None, True),
    ]
    assert "rotated-in" not in page.text and arrive(source).verdict == "mismatch"


def test_the_page_says_when_refused_deliveries_have_become_recoverable(admin, source):
    path, notice = f"/sources/{source.pk}/", "Genuine deliveries are waiting"
    arrive(source, secret="rotated-in")
    assert notice not in admin.get(path).text
    assert notice in admin.post(f"{path}secrets/", {"secret": "rotated-in"}, follow=True).text
    page = admin.post(f"{path}recover/", follow=True).text
    assert notice not in page and "Checking: 0 of 1" in page


def test_settings_are_saved_and_audited(admin, source):
    typed = {"allowed_networks": " 203.0.113.7/24,\r\n2001:DB8::1; 203.0.113.0/24\r\n"}
    admin.post(f"/sources/{source.pk}/settings/", SETTINGS | typed)
    source.refresh_from_db()
    assert (source.time_zone, source.tolerance) == ("America/Manaus", 600)
    assert source.allowed_networks == ["203.0.113.0/24", "2001:db8::1/128"]
    assert AuditEntry.objects.filter(action="source.configure").count() == 1


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"allowed_networks": "203.0.113.1\nmono.la"}, "'mono.la' is not an address"),
        ({"tolerance": "0"}, "greater than or equal to 10"),
        ({"time_zone": "Mars/Olympus"}, "Select a valid choice"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_saved(admin, source, wrong, says):
    assert says in unescape(admin.post(f"/sources/{source.pk}/settings/", SETTINGS | wrong).text)
    assert Source.objects.get().time_zone == "America/Sao_Paulo"
