"""The journal adds up, and no row of it changes, whatever happens. JOURNAL_HISTORIES=500 draws more histories."""

import os
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from random import Random

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.db.models import Count, Sum
from django.utils import timezone

from ingest.actions import books, inbox, projection, rebuilding, sources
from ingest.actions.audit import Actor
from ingest.models.changes import Change
from ingest.models.payments import Payment
from ingest.models.runs import Handler, Run
from ingest.providers import PROVIDERS, encode
from ingest.rules.outcomes import figures
from ingest.testing import play, samples
from tests.clock import Clock
from tests.histories import deliver, deliver_all, e2e, make_source, mono, pix, rebuild, receive

pytestmark = pytest.mark.django_db

SEPTEMBER = pix("pix.payout.confirmed", paid_at="2026-10-01T01:00Z")  # Still the 30th in São Paulo.
OVERRIDES = {
    "minhakonta": [{"transaction_id": ["account_id"]}, {"external_id": ["tx_id"]}, {"amount": ["event_type"]}, {}, {}],
    "mono": [{"transaction_id": ["event.data.account_id"]}, {"external_id": ["event.data.id"]}, {}, {}],
}


def any_body(provider, dice):
    def maybe(*values):
        return dice.choice([None, *values])

    if provider == "mono":
        types = [
            "bank_transfer_approved",
            "bank_transfer_rejected",
            "collection.attempt_successful",
            "collection.ready",
        ]
        type = dice.choice(types)
        return mono(
            type,
            id=dice.choice(["c1", "c2"] if type == "collection.ready" else ["t1", "t2", "t3"]),
            minute=dice.randrange(4),
            amount=maybe(100, 100, 100, 200),
            state=maybe(None, None, "cancelled"),
            external_id=maybe("a", "b"),
            account_id=maybe(7),
            collection_id=maybe("c1", "c2") if type.startswith("collection") else None,
        )
    common = ["pix.payout.confirmed", "pix.charge.paid", "pix.payout.returned", "pix.refund.requested"]
    type, number = dice.choice([*PROVIDERS[provider].types, *common * 3]), dice.randrange(3)
    return pix(
        type,
        end_to_end_id=maybe(*[e2e(number)] * 3),
        transaction_id=maybe(f"T{number}", f"T{number}", "T0"),
        amount=dice.choice([100_000, 200_000]) if "return" in type or "refund" in type else maybe(*[1_000_000] * 5),
        tx_id=maybe("qr1", "qr2"),
        return_e2e_id=maybe(f"D{number}"),
        infraction_id=maybe("i1", "i2"),
        external_id=maybe("a", "b"),
        fee_amount=maybe(350),
        account_id=maybe(7),
        status=maybe("settled", "completed"),
        analysis_result=maybe(None, "AGREED", "DISAGREED"),
        paid_at=maybe("2026-11-03T15:00Z", "2026-11-04T15:00Z"),
    )


def record_by_hand(source, dice):
    if payments := list(source.payments.order_by("id")):
        payment, state = dice.choice(payments), dice.choice(["settled", "settled", "failed", "cancelled"])
        seen = {event.pk: figures(event.facts) for event in payment.events.all()}
        money = {"amount": Decimal(100), "returned": Decimal(dice.choice([0, 0, 10]))} if state == "settled" else {}
        now = timezone.now()
        payment.outcomes.create(state=state, at=now, last_event_id=max(seen), seen=seen, **money)
        with projection.writing(source):
            projection.refold(source, [payment.pk], now)


def steps(source, dice):
    """Yields after each commit."""
    for _ in range(12):
        match dice.choices(["deliver", "override", "by hand", "close"], [8, 3, 2, 1])[0]:
            case "deliver":
                for _ in range(dice.randint(1, 4)):
                    deliver(source, any_body(source.provider, dice))
                while inbox.read_unread(timezone.now(), dice.randint(1, 4)):
                    yield
            case "override":
                source.field_paths = dice.choice(OVERRIDES[source.provider])
                source.scale = dice.choice([None, None, 3])
                source.save()
                started = rebuilding.start(Actor.cli(), source)
                while rebuilding.step(started, timezone.now(), dice.randint(2, 9)):
                    yield
            case "by hand":
                record_by_hand(source, dice)
            case "close":
                source.closed_through = date(2026, 11, 3)
                source.save()
        yield


def assert_adds_up(source, changes):
    """By external_id, in plain sums, and then payment by payment."""
    payments = list(source.payments.exclude(kind__in=["card", "ledger"]))
    for field in ("net", "blocked"):
        left = Counter()
        for change in changes:
            left[change["external_id"]] += change[field]
        for payment in payments:
            left[payment.external_id] -= getattr(payment, field) or 0
        unknown = {payment.external_id for payment in payments if getattr(payment, field) is None}
        assert {name for name, amount in left.items() if amount} <= unknown
    assert books.disagreements(source) == []


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(int(os.environ.get("JOURNAL_HISTORIES", 8))))


def test_the_journal_adds_up_after_every_step(seed, caplog):
    source, dice = make_source(provider="mono" if seed % 4 == 3 else "minhakonta"), Random(seed)
    journal, closed_through = [], date.min
    for _ in steps(source, dice):
        before, journal = journal, list(source.changes.order_by("id").values())
        assert journal[: len(before)] == before
        assert all(change["day"] > closed_through for change in journal[len(before) :])
        assert_adds_up(source, journal)
        closed_through = source.closed_through or date.min
    rebuild(source)
    assert source.changes.count() == len(journal)
    assert caplog.text == ""  # Nothing was set aside.


@pytest.mark.parametrize("provider", PROVIDERS)
def test_play_gives_what_the_inbox_does(provider):
    histories = list(samples(provider).values())
    bodies = [encode(body) for history in histories[::-2][:5] for body in history[::-1]]
    source = make_source("test", provider)
    deliver_all(source, bodies)
    while inbox.read_unread(timezone.now(), 1):
        pass
    events = source.events.order_by("id")
    played = play(provider, bodies)
    stored = [change.public("test") for change in source.changes.order_by("id")]
    assert stored or provider == "standard-webhooks"  # Its events join no payment.
    for field in ("key", "type", "external_id", "net", "blocked"):
        assert [getattr(change, field) for change in played.changes] == [getattr(change, field) for change in stored]
    assert [event.movement_key for event in played.events] == [event.entry.movement_key for event in events]


def test_a_row_cannot_be_altered_or_deleted():
    receive(make_source(), SEPTEMBER)
    for alter in (lambda: Change.objects.update(external_id="other"), Change.objects.all().delete):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            alter()


def test_a_conflict_leaves_what_was_posted_and_its_end_is_told():
    source = make_source()
    [event, _] = receive(source, SEPTEMBER, pix("pix.payout.failed"), batch=1)
    seen = {one.pk: figures(one.facts) for one in source.events.all()}
    event.payment.outcomes.create(state="settled", amount=100, at=event.facts.at, last_event_id=max(seen), seen=seen)
    projection.refold(source, [event.payment_id], timezone.now())
    settled, conflicted, ended = source.changes.order_by("id")
    assert (settled.day, settled.net, conflicted.net) == (date(2026, 9, 30), -100, 0)
    assert (ended.type, ended.origin, ended.net, ended.corrects) == ("payment.corrected", "hand", 0, conflicted)


def test_news_of_a_closed_day_is_booked_on_the_first_open_one_once():
    source = make_source(closed_through=date(2026, 10, 31))
    receive(source, SEPTEMBER)
    rebuild(source)
    assert source.changes.values_list("happened_on", "day").get() == (date(2026, 9, 30), date(2026, 11, 1))


def test_a_confirmation_takes_the_key_of_the_settlement_recorded_by_hand():
    source = make_source()
    Handler.objects.create(name="wallet", patterns=["payment.settled"], subject="changes", retries=0, timeout=1)
    [queued] = receive(source, pix("pix.payout.queued", end_to_end_id=None))
    at = timezone.now() - timedelta(days=1)
    queued.payment.outcomes.create(state="settled", amount=100, at=at, last_event_id=queued.pk)
    projection.refold(source, [queued.payment_id], timezone.now())
    [confirmed] = receive(source, pix("pix.payout.confirmed", fee_amount=15_000, paid_at=at.isoformat()))
    _, settled, corrected = source.changes.order_by("id")
    assert (confirmed.movement_key, corrected.corrects, corrected.net) == (settled.key, settled, Decimal("-1.50"))
    assert Run.objects.get().change == settled


def test_books_that_were_tampered_with_disagree_until_a_rebuild():
    source = make_source()
    events = receive(source, *(pix("pix.payout.confirmed", number) for number in range(4)))
    ids = [event.payment_id for event in events]
    for pk, wrong in zip(ids, [{"net": -99}, {"blocked": 1}, {"external_id": "other"}], strict=False):
        Payment.objects.filter(pk=pk).update(**wrong)
    assert [one.payment_id for one in books.disagreements(source)] == [*ids[:3], ids[2]]
    assert [(one.posted_net, one.net) for one in books.disagreements(source)][:1] == [(-100, -99)]
    rebuild(source)
    assert books.disagreements(source) == []


def test_the_daily_check_raises_an_item_that_closes_when_the_books_are_mended(monkeypatch, capsys):
    def check(**later):
        clock.check(**later)
        while books.check_daily(clock.now):
            pass
        return clock.check()

    monkeypatch.setattr(books, "BATCH", 2)
    clock = Clock()
    halves = [SEPTEMBER | {"end_to_end_id": None}, pix("pix.payout.confirmed", 2), SEPTEMBER | {"transaction_id": None}]
    events = clock.receive(*halves, pix("pix.payout.held"), pix("pix.payout.confirmed", 3), batch=1)
    assert check() == []
    Payment.objects.filter(pk=events[-1].payment_id).update(net=-99)
    assert (check(hours=23), check(hours=1)) == ([], ["imbalance"])
    with pytest.raises(SystemExit, match="1"):
        call_command("check-books")
    assert f"Payment {events[-1].payment_id}, under external_id 'order-3' in BRL" in capsys.readouterr().out
    rebuild(clock.source)
    assert check() == []
    call_command("check-books", source="pix")
    assert capsys.readouterr().out == "The journal adds up.\n"


def test_another_time_zone_moves_the_days_that_it_changes():
    source = make_source()
    receive(source, SEPTEMBER, pix("pix.payout.confirmed", 2, paid_at="2026-10-01T15:00Z"))
    sources.configure(Actor.cli(), source, "UTC", 300, [])
    assert not rebuilding.step(source.rebuilds.get(), timezone.now())
    by_day = source.changes.values_list("day").annotate(Sum("net"), Count("id")).order_by("day")
    assert list(by_day) == [(date(2026, 9, 30), 0, 2), (date(2026, 10, 1), -200, 2)]
