from django.utils import timezone
from standardwebhooks import Webhook

from ingest.actions import backlog
from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination, change_destination, replace_secret
from ingest.models.runs import HELD, Handler, Run
from tests.harness.receiver import receiving, self_signed
from tests.harness.waiting import wait_for
from tests.histories import pix
from tests.system.worker.conftest import outcomes


def test_a_running_worker_forwards_signed_events_to_a_new_destination(shop, receiver):
    shop.start()
    destination = add_destination(Actor.cli(), "erp", f"{receiver.url}/in?token=t0ken", ["pix.payout.*"], None)
    new_secret = replace_secret(Actor.cli(), destination, destination.handler.created_at)
    body = pix("pix.payout.confirmed", name="João \ud800\0")
    shop.send(pix("pix.charge.paid", 2), body)
    [run] = shop.await_runs(1)
    [request] = receiver.requests
    posted = Webhook(new_secret).verify(request.body, request.headers)
    assert Webhook(destination.secret).verify(request.body, request.headers) == posted
    assert request.path == "/in?token=t0ken" and "t0ken" not in shop.installation.log
    assert (posted["type"], posted["source"], posted["data"]) == ("pix.payout.confirmed", "pix", body)
    assert (posted["payment"]["state"], posted["payment"]["net"], posted["payment"]["flags"]) == (
        "settled",
        "-100.00",
        [],
    )
    assert posted["idempotency_key"] == request.headers["webhook-id"] == run.event.idempotency_key("forward:erp")
    assert posted["movement_key"] == str(run.event.movement_key)
    assert run.history.values_list("http_status", "answer").get() == (200, "thanks")


def test_retry_after_holds_back_the_whole_destination(shop, receiver):
    add_destination(Actor.cli(), "erp", receiver.url, ["*"], None)
    receiver.answers = [(429, {"Retry-After": 4}, b"slow down \0\xff")]
    shop.start()
    shop.send(pix("pix.charge.paid", 1))
    wait_for("the hold", Handler.objects.exclude(held_until=None).exists)
    shop.send(pix("pix.charge.paid", 2))
    refused, _ = shop.await_runs(2)
    assert all(later.at - receiver.requests[0].at >= 4 for later in receiver.requests[1:])
    assert outcomes(refused) == ["error", "succeeded"]
    first = refused.history.get(number=1)
    assert (first.error, first.http_status, first.answer) == (
        "HTTP 429 Too Many Requests",
        429,
        "slow down \\x00\ufffd",
    )


def test_the_rate_limit_holds_across_workers(shop, receiver):
    add_destination(Actor.cli(), "erp", receiver.url, ["*"], 10)
    shop.start()
    shop.start()
    shop.send(*(pix("pix.charge.paid", number) for number in range(30)))
    starts = sorted(run.started_at for run in shop.await_runs(30))
    assert len(receiver.requests) == 30
    assert all((later - start).total_seconds() >= 1 for start, later in zip(starts, starts[11:], strict=False))


def test_after_an_outage_an_https_destination_gets_each_payout_in_order(shop, receiver, tmp_path):
    steps, payouts = ["queued", "processing", "confirmed"], 20
    tls = self_signed("localhost", path := tmp_path / "erp.pem")
    shop.installation.env["SSL_CERT_FILE"] = str(path)
    receiver.answers = [(500, {"Retry-After": 3600}, b"down")] * payouts
    destination = add_destination(Actor.cli(), "erp", receiver.url, ["*"], None)
    shop.send(*(pix(f"pix.payout.{step}", number) for step in steps for number in range(payouts)))
    shop.start()
    wait_for("the later runs to be held", lambda: Run.objects.filter(HELD).count() == 2 * payouts)
    assert (len(receiver.requests), backlog.measure(timezone.now()).total) == (payouts, 0)

    with receiving(tls) as mended:
        change_destination(Actor.cli(), destination, f"https://localhost:{mended.server_port}", ["*"], None, "events")
        shop.await_runs(3 * payouts)
    got = {}
    for request in mended.requests:
        posted = Webhook(destination.secret).verify(request.body, request.headers)
        got.setdefault(posted["external_id"], []).append(posted["type"].removeprefix("pix.payout."))
    assert list(got.values()) == [steps] * payouts
    assert len({request.port for request in mended.requests}) < payouts
