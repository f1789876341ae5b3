"""Installs the package in examples/ beside an unchanged Recibo, and receives a payment through it."""

import hmac
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/recibo-razorpay"


def test_an_installed_package_receives_a_payment(installation):
    # That folder is on the processes' path, so the tests' own environment is left as it was.
    install = [ROOT / "uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", installation.folder, EXAMPLE], check=True)
    installation.add_source("india", "razorpay", "a-secret-of-some-length")
    installation.start()

    def send(event, secret=b"a-secret-of-some-length", **more):
        payment = {"id": "pay_1", "order_id": "order_1", "amount": 50000, "fee": 1180, "currency": "INR"}
        entities = {name: {"entity": entity} for name, entity in {"payment": payment, **more}.items()}
        body = json.dumps({"event": event, "payload": entities, "created_at": 1793725200}).encode()
        headers = {"X-Razorpay-Signature": hmac.digest(secret, body, "sha256").hex()}
        return installation.http.post("/webhooks/india", content=body, headers=headers).status_code

    assert [send("payment.captured", b"another"), send("payment.captured"), send("order.paid")] == [401, 200, 200]
    assert send("refund.processed", refund={"id": "rfnd_1", "amount": 10000}) == 200
    installation.drain()
    [payment] = installation.list("payments", q="order_1")
    assert (payment["state"], payment["currency"], payment["net"]) == ("partially_returned", "INR", "388.20")

    installation.sign_in("admin")
    [refused] = installation.list("deliveries", verdict="mismatch")
    pages = [f"/payments/{payment['id']}/", f"/deliveries/{refused['id']}/"]
    pages += re.findall(r'href="(/sources/\d+/)"', installation.http.get("/sources/").text)[:1]
    assert [installation.http.get(page).status_code for page in pages] == [200] * 3

    its_tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE / "tests"]
    environment = {"PYTHONPATH": str(installation.folder), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    subprocess.run(its_tests, check=True, cwd=EXAMPLE, env=environment)
