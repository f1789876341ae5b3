from decimal import Decimal

import pytest
from django.utils import timezone

from ingest.actions import books, outcomes, rebuilding
from ingest.actions.audit import Actor
from ingest.models.runs import Handler, Run
from ingest.rules.outcomes import Recorded
from tests.histories import make_source, pix, rebuild, receive

pytestmark = pytest.mark.django_db


@pytest.fixture
def source():
    return make_source()


def read_as(source, scale=None, **paths):
    source.field_paths, source.scale = paths, scale
    source.save()
    rebuild(source, batch=1)


def settle_by_hand(payment, amount):
    now = timezone.now()
    recorded = Recorded("settled", Decimal(amount), Decimal(0), Decimal(0), now, outcomes.last_event_id(payment))
    outcomes.record(Actor.cli(), payment, recorded, "A call", now)


def test_an_outcome_follows_its_events_through_a_join_and_back(source):
    _, second = receive(source, *(pix("pix.payout.processing", number, account_id=7) for number in (1, 2)))
    settle_by_hand(second.payment, 100)
    read_as(source, transaction_id=["account_id"])
    read_as(source)
    assert sorted(source.payments.values_list("external_id", "net")) == [("order-1", 0), ("order-2", -100)]
    assert books.disagreements(source) == []


def test_a_rebuild_that_alters_the_amounts_under_an_outcome_needs_a_person(source):
    [event] = receive(source, pix("pix.payout.processing"))
    settle_by_hand(event.payment, 100)
    read_as(source, scale=2)
    assert source.payments.values_list("conflict", "net").get() == ("outcome_outdated", None)
    settle_by_hand(source.payments.get(), 10_000)
    assert [(change.origin, change.net) for change in source.changes.order_by("id") if change.net] == [
        ("hand", -100),
        ("hand", -9_900),
    ]


def test_the_preview_counts_what_the_rebuild_then_posts(source, monkeypatch):
    monkeypatch.setattr(rebuilding, "PREVIEW_BATCH", 2)
    Handler.objects.create(name="wallet", patterns=["payment.corrected"], subject="changes", retries=0, timeout=1)
    receive(source, *(pix("pix.payout.confirmed", number) for number in range(3)))
    receive(source, *(pix("pix.payout.returned", number) for number in range(2)))
    source.scale = 3
    preview, before = rebuilding.preview(source), source.changes.latest("id").pk
    assert (preview.tried, [handler.name for handler in preview.handlers]) == (5, ["wallet"])
    assert rebuilding.preview(source, most=1).tried == 2
    read_as(source, scale=3)
    posted = source.changes.filter(pk__gt=before)
    assert (preview.corrections, preview.others, preview.net) == (5, 0, {"BRL": sum(one.net for one in posted)})
    assert (posted.count(), Run.objects.count(), preview.net["BRL"]) == (5, 5, -900)


def test_another_unit_changes_amounts_and_no_id_key_or_run(source):
    Handler.objects.create(name="books", patterns=["*"], retries=0, timeout=1)
    receive(source, pix("pix.payout.confirmed"))
    stable = source.events.values_list("id", "payment", "movement_key", "runs")
    before = list(stable.all())
    read_as(source, scale=2)
    assert list(source.changes.order_by("id").values_list("type", "origin", "net")) == [
        ("payment.settled", "webhook", -100),
        ("payment.corrected", "rebuild", -9_900),
    ]
    assert list(stable.all()) == before


def test_an_event_that_becomes_readable_gets_its_payment_and_key_but_no_run(source):
    [event] = receive(source, {"event_type": "pix.charge.paid", "pix": {"id": "E1"}, "amount": 10_000})
    Handler.objects.create(name="books", patterns=["*"], retries=0, timeout=1)
    read_as(source, end_to_end_id=["pix.id"])
    event.refresh_from_db()
    assert (event.problem, event.payment.net, Run.objects.count()) == (None, 1, 0)
    assert event.movement_key


def test_a_mistaken_override_can_be_undone(source):
    events = receive(source, *(pix("pix.payout.confirmed", number, account_id=7) for number in (1, 2)))
    ids = [event.payment_id for event in events]

    read_as(source, transaction_id=["account_id"])
    assert [payment.id for payment in source.payments.all()] == ids[:1]
    read_as(source)
    assert sorted(source.payments.values_list("external_id", "net")) == [("order-1", -100), ("order-2", -100)]

    ids = sorted(source.payments.values_list("id", flat=True))
    read_as(source, amount=["event_type"])
    assert not source.payments.exists()
    read_as(source)
    assert sorted(source.payments.values_list("id", flat=True)) == ids


def test_a_merge_redirects_and_keeps_the_outcome_through_a_rebuild(source):
    one, other = receive(
        source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.held", transaction_id=None)
    )
    settle_by_hand(other.payment, 99)
    receive(source, pix("pix.payout.processing"))
    rebuild(source)

    other.payment.refresh_from_db()
    payment = source.payments.get()
    assert payment == one.payment == other.payment.merged_into
    assert (payment.net, payment.flags, payment.events.count()) == (-99, ["recorded_by_hand"], 3)


def test_deliveries_are_read_between_its_steps(source):
    receive(source, *(pix("pix.payout.processing", number) for number in range(4)))
    started = rebuilding.start(Actor.cli(), source)
    assert rebuilding.step(started, timezone.now(), batch=2)
    receive(source, pix("pix.payout.confirmed", 0), pix("pix.payout.confirmed", 3))
    assert not rebuilding.step(started, timezone.now())

    started.refresh_from_db()
    assert (started.done, started.total) == (4, 4)
    assert source.payments.filter(state="settled").count() == 2
