"""Requests as the providers send them, written without the product's code so that they can check it."""

import hmac
import json
import time
import uuid

SECRET = "whsec_only_for_tests_0123456789"


def encode(body):
    return body if isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()


def signed_headers(provider, body, secret=SECRET, age=0, event_id=None):
    timestamp = int(time.time()) - age
    digest = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    if provider == "mono":
        return {"Content-Type": "application/json", "Mono-Signature": f"t={timestamp},v1={digest}"}
    return {
        "Content-Type": "application/json",
        "X-MinhaKonta-Signature": f"sha256={digest}",
        "X-MinhaKonta-Timestamp": str(timestamp),
        "X-MinhaKonta-Event-Id": event_id or str(uuid.uuid4()),
    }
