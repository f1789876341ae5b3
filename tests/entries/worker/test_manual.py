"""The examples of docs/handlers.md, on a real worker."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db.models.functions import Now
from standardwebhooks import WebhookVerificationError

from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination
from ingest.models.runs import Run
from tests.histories import pix

PAGE = (Path(__file__).parents[3] / "docs/handlers.md").read_text()


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


WALLET, VERIFIER = examples("python")


def test_the_wallet_credits_each_charge_once(shop):
    [command] = examples("sh")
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
    [shown] = map(json.loads, examples("json"))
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
