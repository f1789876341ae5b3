"""The main job from end to end, with a real web server and a real worker. A bare `pytest` runs it."""

import re

from ingest.models.runs import Handler
from tests.harness.waiting import wait_for
from tests.histories import pix

HANDLERS = """
    from ingest.handlers import handler

    @handler("pix.charge.paid", name="credit-wallet")
    def credit_wallet(event):
        with open("wallet", "a") as wallet:
            print(event.external_id, f"{event.payment.amount:.2f}", file=wallet)
"""


def test_a_signed_delivery_becomes_a_payment_runs_its_handler_once_and_is_found_by_support(installation):
    installation.handlers(HANDLERS)
    installation.add_source("konta")
    installation.start()
    wait_for("the handler", Handler.objects.filter(name="credit-wallet").exists)

    paid = pix("pix.charge.paid", amount=1_234_500)
    assert installation.send("konta", pix("pix.charge.paid", 2), secret="forged") == 401
    assert [installation.send("konta", paid, event_id="sent-twice") for _ in range(2)] == [200, 200]
    wait_for("the run", lambda: installation.list("runs", status="succeeded"))
    installation.drain()

    [payment] = installation.list("payments")
    assert (payment["external_id"], payment["state"], payment["amount"]) == ("order-1", "settled", "123.45")
    assert (installation.folder / "wallet").read_text() == "order-1 123.45\n"

    installation.sign_in("support")
    assert f'href="/payments/{payment["id"]}/"' in installation.http.get("/payments/?external_id=order-1").text
    page = installation.http.get(f"/payments/{payment['id']}/").raise_for_status().text
    assert re.search(r"R\$\s?123\.45", page) and "credit-wallet" in page
