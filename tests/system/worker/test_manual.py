"""The examples of the README and docs/ that need a real worker."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from django.db.models.functions import Now
from standardwebhooks import WebhookVerificationError

from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Run
from tests.histories import pix
from tests.manual import examples, follow

PAGE = "docs/handlers.md"
WALLET, _, PAYOUT_LOG = examples(PAGE, "python")
PAYMENT = json.loads(examples("docs/forwarding.md", "json")[1])["payment"]


def test_the_wallet_posts_each_change_once(shop):
    [command] = examples(PAGE, "sh")
    shop.installation.handlers(WALLET, module=re.fullmatch(r"RECIBO_HANDLERS=(\w+) recibo worker\n", command)[1])
    refund = pix("pix.payout.returned", 1, amount=300_000, return_e2e_id="D1")
    shop.send(refund, pix("pix.charge.paid", 1), pix("pix.charge.paid", 1, note="again"), pix("pix.payout.failed", 2))
    shop.start()
    shop.await_runs(3)
    Run.objects.update(status="pending", due_at=Now())
    shop.await_runs(3, attempts=2)
    with closing(sqlite3.connect(shop.installation.folder / "wallet.db")) as wallet:
        entries = wallet.execute("SELECT account, net FROM entries ORDER BY 1, rowid").fetchall()
    assert entries == [("order-1", "100.00"), ("order-1", "-30.00"), ("order-2", "0.00")]


def test_forwards_are_as_shown_and_pass_the_verifier(shop, receiver):
    shown = dict(zip(["changes", "events"], map(json.loads, examples("docs/forwarding.md", "json")), strict=True))
    secrets = {of: add_destination(Actor.cli(), of, f"{receiver.url}/{of}", ["*"], None, of).secret for of in shown}
    shop.send(shown["events"]["data"])
    shop.start()
    shop.await_runs(2)
    event, change = Event.objects.get(), Change.objects.get()
    recorded_at = change.recorded_at.isoformat().replace("+00:00", "Z")
    own = {
        "events": {"id": event.pk, "movement_key": str(change.key)},
        "changes": {
            "id": change.pk,
            "key": str(change.key),
            "payment_id": event.payment_id,
            "recorded_at": recorded_at,
        },
    }
    exec(*examples("docs/forwarding.md", "python"), module := {})
    for request in receiver.requests:
        of = request.path.lstrip("/")
        assert module["verified"](secrets[of], request.body, request.headers) == shown.pop(of) | own[of] | {
            "payment": PAYMENT | {"id": event.payment_id},
            "idempotency_key": request.headers["webhook-id"],
        }
        with pytest.raises(WebhookVerificationError):
            module["verified"](secrets[of], request.body.replace(b"100.00", b"900.00"), request.headers)
    assert not shown


def test_the_readmes_handler_and_the_event_handler_are_called(shop):
    shop.installation.handlers("".join(examples("README.md", "python")) + PAYOUT_LOG)
    shop.send(pix("pix.payout.confirmed", 1, status="settled"))
    shop.start()
    shop.await_runs(2)
    assert f"Post -100.00 BRL to order-1, once for {Change.objects.get().key}" in shop.installation.log
    assert "order-1: pix.payout.confirmed, settled" in shop.installation.log


def test_failed_runs_are_previewed_tried_and_resumed_from_the_terminal(shop):
    preview, trial, resume = examples("docs/operators.md", "sh")[0].splitlines()
    shop.send(*(pix("pix.charge.paid", number) for number in range(12)))
    shop.start("handler('*', name='credit-wallet', retries=0)(lambda event: 1 / (event.attempt - 1))")
    shop.await_runs(12, "failed")
    follow(shop.installation, f"{preview}\n{trial}")
    shop.await_runs(10)
    follow(shop.installation, resume.replace("--resume 1", f"--resume {Reprocessing.objects.get(stage='paused').pk}"))
    shop.await_runs(12, attempts=2)
