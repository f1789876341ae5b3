"""Providers that do not come with Recibo, under a real web server and worker."""

import hmac
import json
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ingest.models.deliveries import SetAside, Unread
from tests import plugins
from tests.harness.waiting import wait_for
from tests.histories import pix

ROOT = Path(__file__).parents[2]


def test_the_module_of_the_first_releases_guide_still_works(installation):
    shutil.copytree(ROOT / "ingest", installation.folder / "ingest")  # That folder leads the processes' path.
    installation.file("ingest/rules/providers/tucano.py", (ROOT / "tests/released/tucano.txt").read_text())
    installation.add_source("lima", "tucano", "a-secret")
    installation.start()

    def send(kind, secret):
        body, now = json.dumps({"kind": kind, "id": "t1", "ref": "order-1", "cents": 1250}), int(time.time())
        signature = hmac.digest(secret, f"{now}.{body}".encode(), "sha256").hex()
        headers = {"Tucano-Signature": f"{now}:{signature}"}
        return installation.http.post("/webhooks/lima", content=body, headers=headers).status_code

    assert [send("payout.paid", b"a-secret"), send("payout.sent", b"a-secret")] == [200, 200]
    assert send("payout.sent", b"another") == 401
    installation.drain()
    [payment] = installation.list("payments", q="order-1")
    assert (payment["state"], payment["currency"], payment["net"]) == ("settled", "PEN", "-12.50")

    installation.sign_in("admin")
    [refused] = installation.list("deliveries", verdict="mismatch")
    pages = ["/", f"/payments/{payment['id']}/", f"/deliveries/{refused['id']}/", "/sources/new/"]
    pages += re.findall(r'href="(/sources/\d+/)"', installation.http.get("/sources/").text)[:1]
    assert [installation.http.get(page).status_code for page in pages] == [200] * 5


def test_a_plug_in_that_hangs_holds_up_no_other_source(installation):
    plugins.install(installation.folder, moody="tests.plugins:Moody", broken="no_such_module:Provider")
    installation.env["PYTHONPATH"] += f":{ROOT}"
    installation.add_source("moody", "moody", "a-token")
    installation.add_source("konta")
    installation.start()

    def send(**body):
        paid = {"kind": "payout.paid", "id": "t1", "amount": "12.50"}
        return installation.http.post("/webhooks/moody?key=a-token", json=paid | body).status_code

    with ThreadPoolExecutor() as pool:
        spinning = pool.submit(send, verify="spin")
        assert [send(describe="sleep", id=number) for number in range(3)] == [200] * 3
        assert installation.send("konta", pix("pix.charge.paid")) == 200
        wait_for("the other source's payment", lambda: installation.list("payments", source="konta"))
        assert Unread.objects.filter(source__name="moody").exists()
        assert (send(), spinning.result()) == (200, 503)
    installation.drain()
    assert [payment["net"] for payment in installation.list("payments", source="moody")] == ["-12.50"]
    assert (SetAside.objects.count(), len(installation.list("deliveries", verdict="error"))) == (3, 1)
    assert "a-token" not in installation.log
