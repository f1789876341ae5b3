"""Names, secrets in use, archiving and removing, and buttons that act on what was shown."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.actions import archiving, quarantine, sources
from ingest.actions.attention.health import Condition, health_of
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Delivery
from ingest.models.sources import Source
from tests.db.dashboard.arrivals import arrive
from tests.db.dashboard.reader import hidden_fields, words
from tests.harness import wire
from tests.histories import deliver, make_source, pix, receive


@pytest.fixture
def secret(source):
    return sources.add_secret(Actor.cli(), source, wire.SECRET)


def test_a_name_that_differs_only_in_case_is_refused_and_older_ones_keep_working(admin):
    upper, lower = make_source("Mono-Co", "mono"), make_source("mono-co", "mono")
    page = admin.post("/sources/new/", {"name": "MONO-CO", "provider": "mono"})
    assert "There is already a source named Mono-Co" in words(page) and 'value="MONO-CO"' in page.text
    assert [sources.named(name) for name in ("Mono-Co", "mono-co")] == [upper, lower]
    admin.post(f"/sources/{lower.pk}/settings/", {"time_zone": "UTC", "tolerance": 60})
    assert list(Source.objects.order_by("pk").values_list("tolerance", flat=True)) == [300, 60]


def test_an_open_page_learns_that_a_secret_is_in_use_before_it_can_be_retired(admin, source, secret):
    sources.add_secret(Actor.cli(), source, "the next one")
    page, retire = f"/sources/{source.pk}/", f"/sources/{source.pk}/secrets/{secret.pk}/retire/"
    idle = hidden_fields(admin.get(page), retire)
    Delivery.objects.filter(pk=deliver(source, pix("pix.charge.paid")).pk).update(secret_id=secret.pk)  # Still unread.

    assert "changed after you opened" in words(admin.post(retire, idle, follow=True))
    update = admin.get(f"{page}status/")
    assert "In use" in words(update) and 'id="secret-rows" hx-swap-oob' in update.text
    assert "The secret is retired" in words(admin.post(retire, hidden_fields(update, retire), follow=True))


def test_an_archived_source_raises_no_alert_for_silence_and_loses_no_delivery(admin, source):
    later = timezone.now() + timedelta(days=30)
    assert health_of([source], later)[0].condition == Condition.SILENT
    for _ in range(2):
        admin.post(f"/sources/{source.pk}/archive/")
    source.refresh_from_db()
    assert health_of([source], later)[0].condition == Condition.ARCHIVED
    assert AuditEntry.objects.filter(action="source.archive").count() == 1

    receive(source, pix("pix.charge.paid"))
    assert source.payments.get().net == 100
    assert "Archived, still receiving" in words(admin.get("/sources/"))
    admin.post(f"/sources/{source.pk}/unarchive/")
    assert "Archived" not in words(admin.get("/sources/"))


def test_an_unused_source_can_be_removed_and_its_name_used_again(admin, source, secret, monkeypatch):
    monkeypatch.setattr(archiving, "DRAIN_SECONDS", 0)
    assert "The source pix is removed" in words(admin.post(f"/sources/{source.pk}/remove/", follow=True))
    assert AuditEntry.objects.get(action="source.remove").subject == "pix"
    assert sources.add_source(Actor.cli(), "PIX", "mono", None)


def test_a_delivery_that_arrives_during_the_removal_keeps_the_source(admin, source, secret, monkeypatch):
    monkeypatch.setattr(archiving.time, "sleep", lambda seconds: arrive(source))
    assert "cannot be removed" in words(admin.post(f"/sources/{source.pk}/remove/", follow=True))
    source.refresh_from_db()
    assert (source.offline_until, len(source.active_secrets())) == (None, 1)
    assert "Remove it" not in words(admin.get(f"/sources/{source.pk}/"))


@pytest.mark.parametrize("since", ["retired", "allow-list"])
def test_accepting_is_offered_only_if_it_would_work(admin, source, secret, since):
    page = f"/deliveries/{arrive(source, age=4000).pk}/"
    assert "Accept it" in words(admin.get(page))
    if since == "retired":
        sources.add_secret(Actor.cli(), source, "the next one")
        sources.retire_secret(Actor.cli(), secret, timezone.now())
    else:
        sources.configure(Actor.cli(), source, source.time_zone, 300, ["192.0.2.0/24"])
    assert "Accept it" not in words(admin.get(page))


def test_discarding_spares_what_came_after_the_page_was_shown(admin, source, secret):
    source.quarantines.create(allowance="well_formed", used=quarantine.limit("well_formed"))
    action = f"/sources/{source.pk}/discard/well_formed/"
    arrive(source, secret="wrong")
    form = hidden_fields(admin.get(f"/sources/{source.pk}/"), action)
    later = arrive(source, secret="wrong")
    source.deliveries.update(allowance="well_formed")
    admin.post(action, form | {"reason": "A flood"})
    quarantine.expire(timezone.now())
    assert list(source.deliveries.all()) == [later]


def test_a_body_in_another_encoding_is_called_that(support, source):
    latin, listed = receive(source, '{"event_type": "pix.charge.paid", "name": "João"}'.encode("latin-1"), b"[]")
    assert "is not text in UTF-8" in words(support.get(f"/events/{latin.pk}/"))
    assert "is not a JSON object" in words(support.get(f"/events/{listed.pk}/"))


def test_save_stores_a_reading_only_once_it_has_been_previewed(admin, source):
    def save_button(page):
        return re.search(r'formaction="(.*?)"', page.text)[1]

    previewed, edited = {"scale": 4, "fee": "tariff"}, {"scale": 4, "fee": "tarifa"}
    again = admin.post(save_button(admin.get(f"/sources/{source.pk}/reading/", previewed)), edited)
    assert "Nothing was saved" in words(again) and 'value="tarifa"' in again.text
    Source.objects.update(scale=2)  # By a colleague.
    again = admin.post(save_button(again), edited)
    assert "Nothing was saved" in words(again) and not source.rebuilds.exists()
    admin.post(save_button(again), edited)
    assert Source.objects.get().field_paths == {"fee": ["tarifa"]}
