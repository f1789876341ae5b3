"""Each kind of item opens when it should, and closes when its cause is gone."""

from datetime import timedelta

import pytest

from ingest.actions import inbox, projection, recovery
from ingest.actions.attention.kinds import KINDS
from ingest.actions.audit import Actor
from ingest.models.attention import Concern, Item
from ingest.models.deliveries import Delivery, Quarantine, Tally, Unread
from ingest.models.payments import Payment
from ingest.models.runs import Handler, Run
from ingest.models.workers import Worker
from ingest.rules.outcomes import figures
from tests import jobs
from tests.histories import deliver, mono, pix, rebuild


def record_outcome(clock, state):
    payment = Payment.objects.get()
    with projection.writing(payment.source):
        payment.outcomes.create(
            state=state,
            at=clock.now,
            last_event_id=payment.events.last().pk,
            seen={event.pk: figures(event.facts) for event in payment.events.all()},
            evidence="A call",
        )
        projection.refold(payment.source, [payment.pk], clock.now)


def add_handler():
    return Handler.objects.create(name="credit", patterns=["*"], retries=0, timeout=30)


def test_every_kind_has_its_causes():
    assert list(KINDS) == list(Concern)


@pytest.mark.slow
def test_healthy_traffic_opens_nothing(clock):
    pixes, banking = clock.add_source("busy"), clock.add_source("banking", "mono")
    for number in range(0, 120, 10):
        clock.receive(
            pix("pix.charge.created", number, tx_id=f"QR{number}", end_to_end_id=None),
            pix("pix.payout.queued", number + 1),
            pix("pix.payout.processing", number + 1),
            pix("pix.payout.processing", number + 2),
            pix("pix.payout.held", number + 2),
            {"event_type": "webhook.test", "n": number},
            source=pixes,
        )
        clock.refuse(pixes, 3)
        assert clock.check(minutes=4) == []
        clock.receive(
            pix("pix.payout.confirmed", number + 1),
            pix("pix.payout.confirmed", number + 1),
            pix("pix.payout.returned", number + 1, amount=10_000, return_e2e_id=f"D{number}"),
            pix("pix.payout.failed", number + 2, reason_code="AC07"),
            pix("pix.payout.confirmed", number + 3, external_id=f"order-{number + 2}"),
            pix("pix.charge.paid", number + 4),
            source=pixes,
        )
        clock.receive(mono("bank_transfer_approved", f"trn_{number}", state="approved"), source=banking)
        assert clock.check(hours=5) == []
    assert not Item.objects.exists()


def test_dispute(clock):
    deadline = clock.now + timedelta(days=3)
    clock.receive(pix("pix.charge.paid"), pix("pix.refund.requested", defense_deadline=deadline.isoformat()))
    assert clock.check() == ["dispute"]
    assert Item.objects.get().due_at == deadline
    clock.receive(pix("pix.infraction.defense_submitted"))
    assert clock.check() == []
    assert Item.objects.get().closed_at == clock.now


def test_a_dispute_with_no_deadline_gets_the_shortest_that_providers_give(clock):
    clock.receive(pix("pix.charge.paid"), pix("pix.infraction.created"))
    opened = clock.now
    clock.check()
    assert Item.objects.get().due_at == opened + timedelta(days=2)


def test_queued(clock):
    clock.receive(pix("pix.payout.queued"))
    assert clock.check(minutes=119) == []
    assert clock.check(minutes=2) == ["queued"]
    clock.receive(pix("pix.payout.processing"))
    assert clock.check() == []


def test_processing(clock, settings):
    settings.RECIBO_PROCESSING_MINUTES = 10
    clock.receive(pix("pix.payout.processing"))
    assert clock.check(minutes=9) == []
    assert clock.check(minutes=2) == ["processing"]
    clock.receive(pix("pix.payout.failed"))
    assert clock.check() == []


def test_a_bank_transfer_may_take_a_weekend(clock):
    banking = clock.add_source("banking", "mono", silent_minutes=0)
    clock.receive(mono("bank_transfer_fallback_routing", state="in_progress"), source=banking)
    assert clock.check(hours=71) == []
    assert clock.check(hours=1) == ["processing"]


def test_held(clock):
    clock.receive(pix("pix.payout.processing"), pix("pix.payout.held"))
    assert clock.check(minutes=59) == []
    assert clock.check(minutes=2) == ["held"]
    clock.receive(pix("pix.payout.confirmed"))
    assert clock.check() == []


def test_a_payout_is_not_late_while_its_ending_may_be_unread(clock):
    clock.receive(pix("pix.payout.processing"))
    deliver(clock.source, pix("pix.payout.confirmed"), clock.now)
    assert clock.check(hours=3) == ["backlog"]
    inbox.read_unread(clock.now)
    assert clock.check() == []


def test_conflict(clock):
    clock.receive(pix("pix.payout.confirmed"), pix("pix.payout.failed"))
    assert clock.check() == ["conflict"]
    record_outcome(clock, "failed")
    assert clock.check() == []


def test_reversal(clock):
    banking = clock.add_source("banking", "mono")
    approved = mono("bank_transfer_approved", state="approved")
    clock.receive(approved, mono("bank_transfer_change_final_state", minute=5, state="declined"), source=banking)
    assert clock.check() == ["reversal"]
    record_outcome(clock, "failed")
    assert clock.check() == []


def test_unconfirmed(clock):
    clock.receive(pix("pix.charge.paid"), pix("pix.refund.completed", status="completed"))
    assert "unconfirmed" in clock.check()
    clock.receive(pix("pix.infraction.resolved", status="CLOSED", analysis_result="AGREED"))
    assert clock.check() == []


def test_unknown_net(clock):
    clock.receive(pix("pix.payout.returned", return_e2e_id="D1"))
    assert clock.check() == ["unknown_net"]
    clock.receive(pix("pix.payout.confirmed"))
    assert clock.check() == []


def test_paid_twice_is_one_item_for_all_its_payments(clock):
    clock.receive(*(pix("pix.payout.confirmed", number, external_id="order") for number in (1, 2)))
    assert clock.check() == ["paid_twice"]
    assert Item.objects.get().mark == "2"
    clock.receive(pix("pix.payout.returned", 2, return_e2e_id="D2"))
    assert clock.check() == []


def test_silent(clock):
    quiet = clock.add_source("quiet", silent_minutes=30)
    clock.receive(pix("pix.charge.paid"), source=quiet)
    assert clock.check(minutes=29) == []
    assert clock.check(minutes=2) == ["silent"]
    deliver(quiet, pix("pix.charge.paid", 2), clock.now)  # It need not have been read.
    assert clock.check() == []


def test_a_source_that_never_delivered_goes_silent_by_the_installations_threshold(clock):
    clock.add_source("new")
    assert clock.check(minutes=359) == []
    assert clock.check(minutes=2) == ["silent"]


def test_refused_is_told_apart_from_silent(clock):
    source = clock.add_source("wrong-secret", silent_minutes=60)
    clock.receive(pix("pix.charge.paid"), source=source)
    clock.check()
    clock.refuse(source, 2)
    assert clock.check(minutes=10) == []
    for _ in range(3):
        clock.refuse(source, 1)
        assert clock.check(minutes=40) == ["refused"]
    assert clock.check(minutes=30) == ["silent"]
    clock.refuse(source, 1)
    assert clock.check() == ["refused"]
    clock.receive(pix("pix.charge.paid", 2), source=source)
    assert clock.check() == []


def test_refusals_that_a_full_quarantine_dropped_are_not_silence(clock):
    source = clock.add_source("flooded")
    clock.check(hours=7)
    Tally.objects.create(source=source, hour=clock.now.replace(minute=0), verdict="mismatch", deliveries=9, dropped=9)
    assert clock.check() == ["refused"]


def test_recoverable(clock):
    clock.source.secrets.update(value="mistyped")
    refused = deliver(clock.source, pix("pix.charge.paid"), clock.now)  # Signed with "secret".
    Unread.objects.all().delete()
    Delivery.objects.filter(pk=refused.pk).update(verdict="mismatch", charge=500, allowance="well_formed")
    assert clock.check() == []
    clock.source.secrets.create(value="secret")
    assert clock.check() == ["recoverable"]
    recovery.start(Actor.cli(), clock.source, clock.now)
    while jobs.advance("recovery", clock.now):
        pass
    assert clock.check() == []
    assert Delivery.objects.get().verified


def test_failures_open_one_item_a_group(clock):
    add_handler()
    clock.receive(*(pix("pix.charge.paid", number) for number in range(4)))
    Run.objects.update(status="failed", cause="KeyError", finished_at=clock.now)
    assert clock.check() == ["failures"]
    Run.objects.filter(pk=Run.objects.first().pk).update(cause="Timeout")
    assert clock.check() == ["failures", "failures"]
    assert sorted(item.details["count"] for item in Item.objects.all()) == [1, 3]
    Run.objects.filter(cause="KeyError").update(status="succeeded")
    Run.objects.filter(cause="Timeout").update(handled_at=clock.now)
    assert clock.check() == []


def test_backlog_of_runs_unless_their_handler_is_paused(clock):
    add_handler()
    clock.receive(pix("pix.charge.paid"))
    assert clock.check(minutes=4) == []
    assert clock.check(minutes=2) == ["backlog"]
    Handler.objects.update(paused_at=clock.now)
    assert clock.check() == []


def test_no_worker(clock):
    assert clock.check() == []
    clock.worker_lives = False
    assert clock.check(seconds=20) == []
    assert clock.check(seconds=20) == []
    assert clock.check() == ["no_worker"]
    clock.worker_lives = True
    assert clock.check() == []


def test_a_check_that_comes_before_the_first_heartbeat_raises_no_alarm(clock):
    for _start in range(2):
        clock.worker_lives = False
        assert clock.check(hours=1) == clock.check(seconds=6) == []
        clock.worker_lives = True
        assert clock.check() == []
    assert not Item.objects.exists()


@pytest.mark.parametrize("redis_away", [True, False])
def test_jobs_that_do_not_run(clock, redis_away):
    clock.check()
    Worker.objects.update(reaches_redis=not redis_away, probed_at=clock.now)
    assert [clock.check() for _ in range(3)][-1] == ["no_jobs"]
    assert Item.objects.get().details == {"redis_away": redis_away}
    clock.worker_lives = False
    assert [clock.check() for _ in range(3)][-1] == ["no_jobs", "no_worker"]
    clock.worker_lives = True
    Worker.objects.update(reaches_redis=True, probed_at=clock.now)
    assert clock.check() == []


def test_unreadable(clock):
    clock.receive(b"not JSON", b"[]", b"{}")
    assert clock.check() == ["unreadable"]
    assert Item.objects.get().details["count"] == 3
    assert clock.check(days=7) == []


def test_unknown_type(clock):
    clock.receive(pix("pix.novelty", 1), pix("pix.novelty", 2), pix("pix.other"))
    assert clock.check(days=6) == ["unknown_type", "unknown_type"]
    assert clock.check(days=1, minutes=1) == []


def test_a_problem_stays_until_it_is_mended(clock):
    clock.receive(*(pix("pix.charge.paid", number, amount="R$ 1", cents=100) for number in (1, 2)))
    assert clock.check(days=400) == ["problem"]
    assert Item.objects.get().details == {"count": 2, "problem": "amount"}
    clock.source.field_paths = {"amount": ["cents"]}
    clock.source.save()
    rebuild(clock.source)
    assert clock.check() == []


def test_doubtful(clock):
    clock.receive(pix("pix.charge.paid"), event_id="same")
    doubtful = deliver(clock.source, pix("pix.charge.paid", 2), clock.now, "same")
    inbox.read_unread(clock.now)
    assert clock.check() == ["doubtful"]
    inbox.promote(Actor.cli(), doubtful.pk, "Another PIX", clock.now)
    assert clock.check() == []


def test_quarantine(clock, settings):
    settings.RECIBO_QUARANTINE_MB = 100
    Quarantine.objects.create(source=clock.source, allowance="well_formed", used=79 * 2**20)
    assert clock.check() == []
    Quarantine.objects.update(used=80 * 2**20)
    assert clock.check() == ["quarantine"]
    Quarantine.objects.update(used=0)
    assert clock.check() == []
