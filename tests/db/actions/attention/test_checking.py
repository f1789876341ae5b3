from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ingest.actions.attention import check, triage
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Item, LastCheck
from ingest.models.audit import AuditEntry
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.workers import Worker
from ingest.worker import watchdog
from tests.histories import pix


@pytest.fixture
def actor(db):
    return Actor("support", "browser", User.objects.create(username="support"))


def test_a_dismissed_item_stays_away_until_its_cause_changes(clock, actor):
    clock.receive(*(pix("pix.payout.confirmed", number, external_id="rent") for number in (1, 2)))
    clock.check()
    triage.dismiss(actor, Item.objects.all(), clock.now, "Two instalments")
    assert clock.check(days=30) == []
    clock.receive(pix("pix.payout.confirmed", 3, external_id="rent"))
    assert clock.check() == ["paid_twice"]
    assert Item.objects.values_list("note", "news").get() == ("Two instalments", "opened")


def test_more_of_a_dismissed_type_is_no_change_and_another_unreadable_event_is(clock, actor):
    clock.receive(pix("pix.novelty"), b"one")
    clock.check()
    triage.dismiss(actor, Item.objects.all(), clock.now, "Seen")
    clock.receive(pix("pix.novelty", 2), b"two")
    assert clock.check() == ["unreadable"]


def test_a_dismissal_needs_a_note_and_is_audited(clock, actor):
    clock.receive(b"junk")
    clock.check()
    with pytest.raises(ActionError, match="Write a note"):
        triage.dismiss(actor, Item.objects.all(), clock.now, " ")
    triage.dismiss(actor, Item.objects.all(), clock.now, "A test of theirs")
    with pytest.raises(ActionError, match="Nothing was done"):
        triage.dismiss(actor, Item.objects.all(), clock.now, "Again")
    entry = AuditEntry.objects.get(action="attention.dismiss")
    assert (entry.actor, entry.reason, entry.subject_id) == ("support", "A test of theirs", str(Item.objects.get().pk))


def test_a_snooze_ends_by_itself_or_when_a_deadline_nears(clock, actor):
    deadline = (clock.now + timedelta(days=3)).isoformat()
    clock.receive(b"junk", pix("pix.charge.paid"), pix("pix.infraction.created", defense_deadline=deadline))
    clock.check()
    triage.snooze(actor, Item.objects.all(), timedelta(days=4), clock.now)
    assert clock.check(hours=47) == []
    assert clock.check(hours=2) == ["dispute"]
    assert clock.check(days=2) == ["dispute", "unreadable"]


@pytest.mark.parametrize("both_have_items", [False, True])
@pytest.mark.parametrize("first", [0, 1])
def test_an_item_follows_its_payment_into_a_merge(clock, actor, both_have_items, first):
    other = "pix.payout.held" if both_have_items else "pix.payout.queued"
    halves = [pix("pix.payout.held", transaction_id=None), pix(other, end_to_end_id=None)]
    clock.receive(halves[first])
    clock.receive(halves[1 - first])
    assert clock.check(minutes=61) == ["held"] * (1 + both_have_items)
    triage.take(actor, Item.objects.filter(payment__end_to_end_id__isnull=False), "Asked the provider")
    Item.objects.update(news=None, announced=True)

    clock.receive(pix("pix.payout.processing"))
    assert clock.check() == ["held"]
    item = Item.objects.live().get()
    assert (item.payment, item.taken_by, item.note) == (Payment.objects.get(), actor.user, "Asked the provider")
    assert not Item.objects.filter(news__isnull=False).exists()


def test_a_storm_that_has_not_changed_is_neither_read_nor_written(clock, monkeypatch):
    monkeypatch.setattr("ingest.actions.attention.checking.BATCH", 100)
    clock.check()
    with CaptureQueriesContext(connection) as calm:
        clock.check()
    clock.receive(*(pix("pix.payout.held", number) for number in range(250)))
    assert clock.check(hours=2) == ["held"] * 250
    versions = Item.objects.extra(select={"place": "ctid::text"}).order_by("pk").values_list("place")
    before = list(versions.all())
    with CaptureQueriesContext(connection) as storm:
        clock.check()
    assert len(storm) == len(calm)
    assert list(versions.all()) == before


def test_a_check_gives_way_to_one_that_is_running(clock):
    clock.receive(b"junk")
    with psycopg.connect(**{**connection.get_connection_params(), "cursor_factory": None}) as other:
        other.execute("SELECT pg_advisory_xact_lock(hashtextextended('recibo.attention', 0))")
        assert clock.check() == []
    assert clock.check() == ["unreadable"]


def test_a_second_workers_turn_at_the_same_check_is_skipped(clock):
    clock.check()
    check(clock.now + timedelta(seconds=1))
    assert LastCheck.objects.get().at == clock.now


def test_cleared_items_are_kept_for_90_days(clock):
    clock.receive(b"junk")
    clock.check()
    clock.check(days=8)
    clock.check(days=89)
    assert Item.objects.count() == 1
    clock.check(days=2)
    assert Item.objects.count() == 0


def test_the_watchdog_reports_a_dead_worker_and_not_a_restart(clock):
    clock.check()
    for seconds in (20, 40):
        watchdog.look(clock.now + timedelta(seconds=seconds))
    assert not Item.objects.exists()
    watchdog.look(clock.now + timedelta(seconds=60))
    assert Item.objects.get().kind == "no_worker"


def test_the_watchdog_checks_in_place_of_a_live_worker_whose_checks_are_stuck(clock):
    clock.check()
    clock.receive(b"junk")
    for seconds, kinds in [(50, []), (70, ["unreadable"])]:
        later = clock.now + timedelta(seconds=seconds)
        Worker.objects.update(seen_at=later)
        watchdog.look(later)
        assert [item.kind for item in Item.objects.all()] == kinds
