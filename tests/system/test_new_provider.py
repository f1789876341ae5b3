"""Follows the guide in docs/providers.md: one new module in a copy of the package, and nothing else."""

import hmac
import json
import re
import shutil
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_provider_is_one_module(installation):
    guide = (ROOT / "docs/providers.md").read_text().partition("## Adding a provider")[2]
    shutil.copytree(ROOT / "ingest", installation.folder / "ingest")  # That folder leads the processes' path.
    installation.file("ingest/providers/tucano.py", re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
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
