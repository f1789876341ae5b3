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
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Run
from tests.histories import pix
from tests.manual import examples, follow

PAGE = "docs/handlers.md"
WALLET, VERIFIER = examples(PAGE, "python")


def test_the_wallet_credits_each_charge_once(shop):
    [command] = examples(PAGE, "sh")
    shop.installation.handlers(WALLET, module=re.fullmatch(r"RECIBO_HANDLERS=(\w+) recibo worker\n", command)[1])
    twin = pix("pix.charge.paid", 1, note="announced again")
    shop.send(pix("pix.charge.paid", 1), twin, pix("pix.charge.paid", 2), pix("pix.charge.paid", 3, external_id=None))
    shop.start()
    shop.await_runs(3)
    assert shop.await_runs(1, "failed")[0].error.startswith("PermanentError")
    Run.objects.filter(status="succeeded").update(status="pending", due_at=Now())
    shop.await_runs(3, attempts=2)
    with closing(sqlite3.connect(shop.installation.folder / "wallet.db")) as wallet:
        credits = wallet.execute("SELECT reference, amount FROM credits ORDER BY 1").fetchall()
    assert credits == [("order-1", "100.00"), ("order-2", "100.00")]


def test_a_forward_is_as_shown_and_passes_the_verifier(shop, receiver):
    [shown] = map(json.loads, examples(PAGE, "json"))
    secret = add_destination(Actor.cli(), "erp", receiver.url, ["*"], None).secret
    shop.send(shown["data"])
    shop.start()
    event = shop.await_runs(1)[0].event
    [request] = receiver.requests
    exec(VERIFIER, module := {})
    assert module["verified"](secret, request.body, request.headers) == shown | {
        "id": event.pk,
        "payment": shown["payment"] | {"id": event.payment_id},
        "idempotency_key": request.headers["webhook-id"],
        "movement_key": str(event.movement_key),
    }
    with pytest.raises(WebhookVerificationError):
        module["verified"](secret, request.body.replace(b"100.00", b"900.00"), request.headers)


def test_the_readmes_handler_is_called(shop):
    shop.installation.handlers(*examples("README.md", "python"))
    shop.send(pix("pix.charge.paid", 1))
    shop.start()
    event = shop.await_runs(1)[0].event
    assert f"Credit 100.00 to order-1, once for {event.movement_key}" in shop.installation.log


def test_failed_runs_are_previewed_tried_and_resumed_from_the_terminal(shop):
    preview, trial, resume = examples("docs/operators.md", "sh")[0].splitlines()
    shop.send(*(pix("pix.charge.paid", number) for number in range(12)))
    shop.start("handler('*', name='credit-wallet', retries=0)(lambda event: 1 / (event.attempt - 1))")
    shop.await_runs(12, "failed")
    follow(shop.installation, f"{preview}\n{trial}")
    shop.await_runs(10)
    follow(shop.installation, resume.replace("--resume 1", f"--resume {Reprocessing.objects.get(stage='paused').pk}"))
    shop.await_runs(12, attempts=2)
