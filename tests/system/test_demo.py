from datetime import timedelta

from django.utils import timezone

from ingest.actions import failures
from ingest.actions.reconciliation.candidates import candidates_for
from ingest.demo import provider_api
from ingest.models.attention import Item
from ingest.models.deliveries import Delivery
from ingest.models.events import DOUBTFUL, Event, Reading
from ingest.models.expectations import Expectation
from ingest.models.lookups import CheckedDay
from ingest.models.payments import Payment
from ingest.models.reconciliations import Reconciliation
from ingest.models.runs import Run
from ingest.models.sources import Source
from ingest.providers import PROVIDERS
from tests.harness.waiting import wait_for


def test_the_demo_refuses_a_real_installation(installation):
    done = installation.cli("demo", "--url", installation.url, check=False)
    assert (done.returncode, Source.objects.count()) == (2, 0)


def test_the_demo_fills_once_trickles_and_can_be_mended(installation):
    installation.env |= {
        "RECIBO_DEMO": "1",
        "RECIBO_FORWARD_NETWORKS": "127.0.0.1/32",
        "RECIBO_HANDLERS": "ingest.demo.handlers",
        "RECIBO_DATA_DIR": str(installation.folder),
    }
    installation.start()

    def run_demo(until):
        demo = installation.spawn("demo", "--url", installation.url)
        installation.wait_until(demo, "the demo", until)
        provider_api.disconnect()
        demo.kill()

    def trickles_since(moment):
        return Delivery.objects.filter(origin="webhook", received_at__gt=moment).exists

    run_demo(lambda: Delivery.objects.count() > 100)  # A filling that is cut short is finished at the next start.
    run_demo(trickles_since(timezone.now()))
    past = Delivery.objects.filter(received_at__lt=Source.objects.earliest("id").created_at + timedelta(days=7))
    filled = past.count()
    trickles = trickles_since(timezone.now() + timedelta(seconds=1))
    run_demo(lambda: trickles() and CheckedDay.objects.filter(missed=1).exists())  # By the nightly sweep.
    installation.drain()

    assert past.count() == filled == past.values("received_at", "body", "headers").distinct().count()
    assert 550 < Payment.objects.count() < 850
    assert set(Source.objects.filter(events__isnull=False).values_list("provider", flat=True)) == set(PROVIDERS)
    assert Payment.objects.datetimes("started_at", "day").count() >= 7
    assert Payment.objects.get(flags__contains=["incomplete"]).amount is None
    assert timedelta() < Payment.objects.get(dispute="open", flags=[]).deadline - timezone.now() < timedelta(days=1)
    assert set(past.filter(origin="webhook").values_list("verdict", flat=True)) == {
        "verified",
        "mismatch",
        "stale",
        "missing",
        "malformed",
        "unsigned",
    }
    assert {"held", "partially_returned", "returned", "conflict"} <= set(
        Payment.objects.values_list("state", flat=True)
    )
    assert Payment.objects.filter(state="failed", reason="AC07").exists()
    assert Payment.objects.filter(flags__contains=["paid_twice"]).count() == 2
    assert Event.objects.filter(problem="amount").count() == 1
    assert Reading.objects.filter(DOUBTFUL).values("event").distinct().count() == 1  # Its delivery may come twice.

    assert {"met", "differs", "waiting"} <= set(Expectation.objects.values_list("stored_status", flat=True))
    assert Event.objects.filter(origin="import").exists() and not Run.objects.filter(event__origin="import").exists()

    wait_for("the reconciliation", Reconciliation.objects.filter(stage="finished").exists)
    outcomes = Reconciliation.objects.get().stored_totals["BRL"]["outcomes"]
    assert outcomes["matched"]["count"] > 100
    assert {"amount_differs", "only_in_ledger", "only_at_provider"} <= outcomes.keys()
    assert candidates_for(Reconciliation.objects.get().lines.filter(outcome="only_in_ledger").earliest("id"))

    wait_for("the attention items", lambda: Item.objects.values("kind").distinct().count() >= 10)
    assert len(failures.groups()) >= 2
    installation.cli("reprocess", "--status", "failed", "--reason", "a demo")
    assert not Run.objects.filter(status="failed").exists()

    before = Payment.objects.count()
    installation.cli("reverify", "demo-mono")
    wait_for("the recovered payments", lambda: Payment.objects.count() >= before + 9)
